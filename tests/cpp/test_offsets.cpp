// Streams beside offsets, over long runs, and through a restart.
#include <cfenv>

#include "allocations.hpp"
#include "problem.hpp"

namespace {

/// A stream's theta, and the minimiser of those of its rows that still weigh anything.
template <size_t M, class MakeRow>
std::pair<Numbers, Numbers> streamed_and_fitted(size_t n, double factor, double alpha,
                                                MakeRow make_row) {
    const double memory = factor < 1 ? 50 / (1 - factor) : HUGE_VAL;
    Numbers x, y, weights;
    rl::Compressed stream;
    for (size_t i = 0; i < n; ++i) {
        std::array<double, M> row{};
        const double target = make_row(static_cast<double>(i), row),
                     age = static_cast<double>(n - 1 - i);
        if (factor < 1) stream.forget(factor);
        stream.add_row(row, target);
        if (age > memory) continue;
        x.insert(x.end(), row.begin(), row.end());
        y.push_back(target);
        weights.push_back(std::pow(factor, age));
    }
    Numbers theta(M + 1), expected(M + 1);
    stream.solve({alpha, true}, theta);
    rl::minimize({rl::row_major(x.data(), y.size(), M), y, weights}, {alpha, true}, expected);
    return {theta, expected};
}

constexpr size_t long_run = 300000;

double noise(double i) { return std::fmod(i * i * 0.618, 1) - 0.5; }

/// Written by version 0.3.0, after the rows of the test below. It must never be written again.
const Numbers saved_in_version_1{1,
                                 4,
                                 2,
                                 1,
                                 4.6855900000000004,
                                 -1.1206813255171255e-16,
                                 9,
                                 16,
                                 2.1646223689133399,
                                 0,
                                 0,
                                 0,
                                 3679858027152738.5,
                                 36.592400901943776,
                                 0,
                                 0,
                                 23.219800701418428,
                                 19.119261307798766,
                                 5.3502151760949959,
                                 0,
                                 -17.147563719686389,
                                 -15.460021217604387,
                                 -5.350215176094995,
                                 1.573582036558276e-15,
                                 1700000000000028,
                                 10.726952208793342,
                                 -7.9217345094214382,
                                 0.052176993719038833,
                                 1.1102230246251565e-16,
                                 2.2204460492503131e-16,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 -1.7763568394002505e-15,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0,
                                 0};

}  // namespace

TEST(a_constant_column_gets_no_weight) {
    for (const auto& [constant, alpha] : {std::pair(20.1, 0.0), std::pair(1.7e9, 1e-6)}) {
        const auto [theta, expected] =
            streamed_and_fitted<2>(100000, 0.9999, alpha, [c = constant](double i, auto& row) {
                row = {std::sin(i), c};
                return row[0] + 4 + 0.01 * noise(i);
            });
        CHECK(close(theta, expected, 1e-13) && close(theta, {1, 0, 4}, 1e-3) && theta[1] == 0);
    }
}

TEST(a_streamed_timestamp_keeps_its_slope) {
    const auto [theta, expected] = streamed_and_fitted<1>(20000, 0.99, 0, [](double i, auto& row) {
        row = {1.7e9 + i / 1000};
        return i / 500 + 0.01 * noise(i);
    });
    CHECK(close({theta[0]}, {expected[0]}, 1e-13) && close(theta, expected, 1e-13));
}

TEST(errors_do_not_grow_with_the_rows) {
    for (const auto& [n, factor] : {std::pair(long_run, 0.9999), std::pair(long_run / 10, 1.0)}) {
        const auto [theta, expected] =
            streamed_and_fitted<3>(n, factor, 0, [](double i, auto& row) {
                const double x = noise(i + 0.5);
                row = {x, 101325 + x + 0.1 * noise(i + 0.25), x};
                return 2 * x + noise(i);
            });
        CHECK(
            close({theta[0], theta[1], theta[2]}, {expected[0], expected[1], expected[2]}, 2e-14));
    }
}

TEST(a_sensor_that_sticks) {
    for (const double stuck : {0.0, 20.1}) {
        rl::Compressed stream;
        Numbers theta(3);
        for (int t = 0; t < 20000; ++t) {
            const double live = std::sin(t), sensor = stuck + (t < 50 ? std::cos(3 * t) : 0);
            stream.forget(0.9);
            stream.add_row(std::array{live, sensor}, live + (sensor - stuck) + 4);
            if (t < 3 || t % 50 != 0) continue;
            stream.solve({0, true}, theta);
            CHECK(std::abs(theta[0] - 1) < 1e-9 && std::abs(theta[1]) < 1.1);
        }
        CHECK(close(theta, {1, 0, 4}));
    }
}

TEST(streamed_integers_count_with_all_their_bits) {
    rl::Compressed stream;
    for (std::int64_t k = 0; k < 50; ++k)
        stream.add_row(std::array{1700000000000000001 + 100003 * k}, static_cast<double>(k));
    Numbers theta(2);
    stream.solve({0, true}, theta);
    CHECK(close({theta[0]}, {1.0 / 100003}, 1e-14));
}

TEST(a_light_and_distant_first_row) {
    rl::Compressed stream;
    stream.add_row(std::array{1e12}, 0, 1e-60);
    for (const double x : {0.1, 0.2, 0.7}) stream.add_row(std::array{x}, 2 * x + 1);
    Numbers theta(2);
    stream.solve({0, true}, theta);
    CHECK(close(theta, {2, 1}, 1e-14));
}

TEST(offsets_and_constants_neither_allocate_nor_trap) {
    rl::Compressed stream;
    Numbers theta(4);
    std::feclearexcept(FE_ALL_EXCEPT);
    for (int t = 0; t < 50; ++t)
        stream.add_row(std::array{101325 + std::sin(t), 7.0, std::cos(t)}, noise(t));
    const long before = allocations;
    stream.solve({0, true}, theta);
    CHECK(allocations == before && theta[1] == 0);

    rl::Compressed repeated;
    for (int t = 0; t < 50; ++t)
        repeated.add_row(std::array{std::sin(t), 0.0, std::sin(t)}, noise(t));
    repeated.solve({0, true}, theta);
    CHECK(std::fetestexcept(FE_DIVBYZERO | FE_INVALID) == 0);
}

TEST(a_factor_filled_in_by_hand_keeps_its_own_noise_floor) {
    // A constant column of 1e9, of which an uncentred factorisation has left 1e-15.
    const rl::Compressed by_hand{3, 1, 1, 4, {2, 0, 0, 2e9, 2e-6, 0, 6, 1, 1}};
    rl::Compressed merged = by_hand;
    merged.add(by_hand.data());
    merged.add_row(std::array{1e9}, 3);
    for (const rl::Compressed& rows : {by_hand, merged, rl::Compressed::load(merged.save())}) {
        const rl::Fit fit = rl::minimizer(rows, {0, true});
        CHECK(fit.weights[0] == 0 && close({fit.intercept}, {3}));
    }
}

TEST(a_loaded_stream_goes_on_bit_for_bit) {
    const Problem p(60, 5, 2);
    for (const size_t cut : {0, 1, 3, 30}) {
        for (const bool by_rows : {false, true}) {
            const auto add = [&](rl::Compressed& stream, size_t i) {
                stream.forget(0.9);
                stream.add_row({&p.by_row[i * p.m], p.m}, {&p.y[i * p.k], p.k}, p.weights[i]);
            };
            rl::Compressed stream;
            for (size_t i = 0; by_rows && i < cut; ++i) add(stream, i);
            if (!by_rows)
                stream = rl::compress({{rl::row_major(p.by_row.data(), cut, p.m),
                                        rl::row_major(p.y.data(), cut, p.k)}});
            rl::Compressed loaded = rl::Compressed::load(stream.save());
            for (size_t i = cut; i < p.n; ++i) add(stream, i), add(loaded, i);
            CHECK(loaded.save() == stream.save());
        }
    }
}

TEST(version_1_still_loads) {
    // Of the rows (1.7e15 + 10 k, k^2) and y = k - k^2, for k = 0 to 5, with forgetting by 0.9.
    rl::Compressed stream = rl::Compressed::load(saved_in_version_1);
    stream.add_row(std::array{1.7e15 + 60, 36.0}, -30);
    CHECK(close(rl::minimizer(stream, {0, true}).weights, {0.1, -1}, 1e-13));
    CHECK(close({stream.total_weight}, {5.68559}));
}

TEST(damaged_numbers_do_not_load) {
    const auto fails = [](const std::string& text, const Numbers& numbers) {
        return throws(text, [&] { return rl::Compressed::load(numbers); });
    };
    const Numbers& good = saved_in_version_1;
    for (size_t size = 0; size < good.size(); ++size)
        CHECK(fails("there are", Numbers(good.data(), good.data() + size)));
    for (size_t at = 0; at < good.size(); ++at) {
        Numbers bad = good;
        bad[at] = NAN;
        CHECK(fails("is NaN", bad));
        for (const double number : {-1.0, 0.5, 7.0, 1e300}) {
            bad[at] = number;
            if (at < 8 && at != 5)
                CHECK(fails(at == 0 ? "version" : "", bad) || (at == 4 && number == 1e300));
        }
    }
}
