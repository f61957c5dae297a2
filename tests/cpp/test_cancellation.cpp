// Twelve digits of the loss. Each problem gets columns that cancel exactly, so its results are
// known.
#include "problem.hpp"

namespace {

/// `p` with three more columns a, b and a + b in the given rows, to be weighted by c, c and -c.
template <class T>
std::vector<T> with_cancelling_columns(const Problem& p, double size, size_t begin, size_t end) {
    std::mt19937_64 random(p.n);
    std::vector<T> x;
    for (size_t i = 0; i < p.n; ++i) {
        const auto draw = [&] {
            const auto whole = static_cast<std::uint64_t>(i >= begin && i < end ? size : 1);
            return static_cast<T>(random() % whole);
        };
        const T a = draw(), b = draw();
        x.push_back(a);
        for (size_t j = 0; j < p.m; ++j) x.push_back(static_cast<T>(p.by_row[i * p.m + j]));
        x.insert(x.end(), {b, a + b});
    }
    return x;
}

template <class T>
void check_in_every_layout(const Problem& p, const std::vector<T>& by_row) {
    const size_t n = p.n, m = p.m + 3, k = p.k;
    Numbers w(k, 0.7), factors{0};
    w.insert(w.end(), p.w.begin(), p.w.end());
    w.insert(w.end(), k, 0.7);
    w.insert(w.end(), k, -0.7);
    factors.insert(factors.end(), p.factors.begin(), p.factors.end());
    factors.resize(m);

    std::vector<T> by_column(n * m);
    for (size_t e = 0; e < n * m; ++e) by_column[e % m * n + e / m] = by_row[e];
    std::vector<rl::Vector> table;
    table.reserve(m);
    for (size_t j = 0; j < m; ++j) table.emplace_back(&by_column[j * n], n);
    struct {
        std::vector<T> values;
        std::vector<int> indices, offsets;
    } csr, csc;
    Problem::sparsify(by_row, n, m, csr);
    Problem::sparsify(by_column, m, n, csc);

    const std::pair<const char*, rl::Matrix> layouts[] = {
        {"rows", rl::row_major(by_row.data(), n, m)},
        {"columns", rl::column_major(by_column.data(), n, m)},
        {"table", rl::columns(table)},
        {"CSR", rl::csr(csr.values, csr.indices, csr.offsets, n, m)},
        {"CSC", rl::csc(csc.values, csc.indices, csc.offsets, n, m)}};
    const Results expected = p.expected();
    for (const auto& [name, x] : layouts) {
        const Case layout(name);
        const rl::Model model{rl::row_major(w.data(), m, k), p.alpha, p.intercept, factors};
        Numbers loss(k), again(k), gradient(m * k);
        rl::evaluate(p.data(x), model, loss);
        rl::evaluate(p.data(x), model, again, gradient, {3});
        CHECK(close(loss, expected.loss, 1e-12));
        CHECK(again == loss);
        CHECK(close({&gradient[k], &gradient[k] + p.m * k},
                    {expected.gradient.data(), expected.gradient.data() + p.m * k}));
    }
}

}  // namespace

TEST(columns_that_cancel) {
    for (const Problem& p : {Problem(1, 2, 1), Problem(37, 9, 1), Problem(300, 20, 3),
                             Problem(70, 5, 11), Problem(9001, 3, 1), Problem(9, 9001, 1)}) {
        for (const int digits : {3, 5, 9, 15, 18}) {
            const Case named(std::to_string(p.n) + " x " + std::to_string(p.m) + ", " +
                             std::to_string(p.k) + " models, 1e" + std::to_string(digits));
            const double size = std::pow(10, digits);
            if (digits < 16)
                check_in_every_layout(p, with_cancelling_columns<double>(p, size, 0, p.n));
            check_in_every_layout(p, with_cancelling_columns<std::int64_t>(p, size, 0, p.n));
        }
    }
}

TEST(cancellation_in_a_stretch_of_the_rows) {
    const Problem p(30011, 4, 1);
    for (const size_t begin : {0, 12345, 27900}) {
        const Case named("from row " + std::to_string(begin));
        check_in_every_layout(p, with_cancelling_columns<double>(p, 1e15, begin, begin + 2100));
    }
}

TEST(all_bits_of_integers_count) {
    const std::vector<std::int64_t> x{1700000000000000000, 1700000000000000100};
    CHECK(rl::ridge_loss(rl::row_major(x.data(), 1, 2), Numbers{-1, 1}, Numbers{100}, 0) == 0);
    const std::vector<std::uint64_t> largest{UINT64_MAX}, below{UINT64_MAX - 3};
    CHECK(rl::ridge_loss(largest, Numbers{1}, below, 0) == 9);
}
