#include <limits>

#include "problem.hpp"

namespace {

constexpr double nan_value = std::numeric_limits<double>::quiet_NaN();
const Numbers values{1, 2, 3, 4, 5, 6}, two{1, -1}, three{0, 1, 2};
const rl::Dense b = rl::row_major(values.data(), 3, 2);

template <class Error = std::invalid_argument>
bool refuses(const char* text, const rl::Matrix& x, const rl::Vector& w = two,
             const rl::Vector& y = three, double alpha = 0, const rl::Options& options = {}) {
    return throws<Error>(text, [&] { return rl::ridge_loss(x, w, y, alpha, options); });
}

}  // namespace

TEST(sizes) {
    CHECK(refuses("w has 6 rows, but X has 2 columns", b, values));
    CHECK(refuses("y has 2 rows, but X has 3 rows", b, two, two));
    CHECK(refuses<rl::NoWeight>("X has no rows", rl::row_major(values.data(), 0, 2), two, {}));
    CHECK(refuses("X is a null pointer", rl::row_major<double>(nullptr, 3, 2)));
    CHECK(refuses("column 1 of X has 2 rows, but column 0 has 3", rl::columns({three, two})));

    rl::Options options;
    options.sample_weight = two;
    CHECK(refuses("sample_weight has 2 elements, but X has 3 rows", b, two, three, 0, options));
    options = {};
    options.threads = 0;
    CHECK(refuses("threads must be at least 1", b, two, three, 0, options));

    Numbers out(5);
    CHECK(throws("gradient has 5 elements", [&] { rl::value_and_grad(b, two, three, 0, out); }));
    CHECK(throws("gradient has 1 elements",
                 [&] { rl::value_and_grad(b, two, three, 0, {out.data(), 1}); }));
    CHECK(throws("product has 5 elements", [&] { rl::hessp(b, two, 0, out); }));
    CHECK(throws("loss has 0 elements", [&] { rl::evaluate({b, three}, {two}, {}); }));
    CHECK(throws("loss has 5 elements", [&] { rl::evaluate({b, three}, {two}, out); }));
    CHECK(throws("the first part's", [&] { return rl::compress({{b, three}, {three, three}}); }));
    CHECK(throws("more than 2^30", [] { rl::check_compressible(40000, 40000); }));
}

TEST(a_size_of_minus_one) {
    const std::vector<int> none, offsets{0, 0};
    const Numbers empty, one{1};
    Numbers out(1);
    CHECK(throws("2^48",
                 [&] { rl::hessp(rl::csc(empty, none, offsets, SIZE_MAX, 1), one, 0, out); }));
    CHECK(throws(
        "2^48", [&] { return rl::compress({{rl::csr(empty, none, offsets, 1, SIZE_MAX), one}}); }));
}

TEST(bad_values) {
    const Numbers spoiled{1, 2, 3, nan_value, 5, 6}, zeros(3);
    CHECK(refuses<rl::BadValue>("X[1, 1] is NaN", rl::row_major(spoiled.data(), 3, 2)));
    CHECK(refuses("X[0, 1] is NaN", rl::column_major(spoiled.data(), 3, 2)));
    CHECK(refuses("w[1] is infinite", b, Numbers{0, HUGE_VAL}));
    CHECK(refuses("y[2] is NaN", b, two, Numbers{0, 0, nan_value}));
    CHECK(refuses("alpha is negative", b, two, three, -1));
    CHECK(refuses<std::overflow_error>("the loss is beyond", b, Numbers{1e200, 0}));

    rl::Options options;
    options.sample_weight = zeros;
    CHECK(refuses<rl::NoWeight>("sample_weight sums to zero", b, two, three, 0, options));
    options.penalty_factor = two;
    CHECK(refuses("penalty_factor[1] is negative", b, two, three, 0, options));
    Numbers out(2);
    CHECK(throws("v[0] is NaN", [&] { rl::hessp(b, Numbers{nan_value, 0}, 0, out); }));
}

TEST(sparse_index_types) {
    const std::vector<short> narrow{0, 1, 0, 1, 0, 1};
    const std::vector<int> offsets{0, 2, 4, 6};
    CHECK(refuses("32- or 64-bit integers", rl::csr(values, narrow, offsets, 3, 2)));
}

TEST(corrupt_sparse_structure_is_refused_or_harmless) {
    std::mt19937 random(0);
    size_t refused = 0;
    for (size_t trial = 0; trial < 600; ++trial) {
        Problem p(trial % 3 ? 9 : 300, 11, 1 + trial % 2);
        const int wild[] = {-1, 0, 8, 11, 2049, 1 << 30, std::numeric_limits<int>::min()};
        const int value = wild[random() % std::size(wild)];
        const bool in_offsets = random() % 2 == 0;
        auto& by_row = in_offsets ? p.csr.offsets : p.csr.indices;
        auto& by_column = in_offsets ? p.csc.offsets : p.csc.indices;
        by_row[random() % by_row.size()] = value;
        by_column[random() % by_column.size()] = static_cast<size_t>(value);

        for (const rl::Matrix& x : {p.layouts()[5], p.layouts()[6]}) {
            const auto direct = [&] { return p.evaluate(p.data(x)); };
            const auto compressed = [&] {
                const rl::Compressed rows = rl::compress({p.data(x)});
                return p.evaluate(rows.data());
            };
            const bool is_refused = throws("malformed", direct);
            refused += is_refused;
            CHECK(is_refused ? throws("malformed", compressed) : close(compressed(), direct()));
        }
    }
    CHECK(refused > 600 && refused < 1200);
}
