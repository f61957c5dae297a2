#include "allocations.hpp"
#include "problem.hpp"

namespace {

void add_rows(rl::Compressed& stream, const Problem& p, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
        stream.add_row({p.by_row.data() + i * p.m, p.m}, {&p.y[i * p.k], p.k}, p.weights[i]);
    }
}

rl::Data some_rows(const Problem& p, size_t begin, size_t end) {
    return {rl::row_major(p.by_row.data() + begin * p.m, end - begin, p.m),
            rl::row_major(p.y.data() + begin * p.k, end - begin, p.k),
            rl::Vector(p.weights.data() + begin, end - begin)};
}

bool solves_as(rl::Compressed& stream, const rl::Data& rows, const rl::Objective& objective,
               size_t k) {
    const size_t size = stream.features + objective.fit_intercept;
    Numbers actual(size * k), expected(actual.size());
    stream.solve(objective, rl::Output::row_major(actual.data(), size, k));
    rl::minimize(rows, objective, rl::Output::row_major(expected.data(), size, k));
    return close(actual, expected, 1e-9);
}

}  // namespace

TEST(streamed_rows_keep_the_loss_and_its_minimum) {
    for (const size_t n : {1, 5, 60}) {
        for (const size_t m : {0, 1, 2, 3, 4, 9, 32}) {
            const Case named(std::to_string(n) + " x " + std::to_string(m));
            const Problem p(n, m, 1 + m % 3);
            rl::Compressed stream;
            add_rows(stream, p, 0, n);
            CHECK(close(p.evaluate(stream.data()), p.expected()));
            for (const bool intercept : {false, true}) {
                CHECK(solves_as(stream, some_rows(p, 0, n), {0, intercept}, p.k));
                if (n == 1)
                    continue;  // the intercept fits it, and leaves weights of rounding errors
                CHECK(solves_as(stream, some_rows(p, 0, n), {0.3, intercept}, p.k));
                CHECK(solves_as(stream, some_rows(p, 0, n), {p.alpha, intercept, p.factors}, p.k));
            }
        }
    }
}

TEST(rows_and_batches_mix) {
    const Problem p(40, 5, 2);
    for (size_t first = 0; first < 10; ++first) {
        rl::Compressed stream;
        stream.add(some_rows(p, 0, first));
        add_rows(stream, p, first, 20);
        stream.add(some_rows(p, 20, 30));
        add_rows(stream, p, 30, 40);
        CHECK(close(p.evaluate(stream.data()), p.expected()));
    }
}

TEST(a_stream_that_has_its_size_allocates_nothing) {
    const Problem p(100, 32, 1);
    const Numbers alphas{0.1, 1};
    Numbers theta(2 * (p.m + 1));
    rl::Compressed stream;
    add_rows(stream, p, 0, 1);
    const long before = allocations;
    for (size_t i = 1; i < p.n; ++i) {
        stream.forget(0.99);
        add_rows(stream, p, i, i + 1);
        stream.solve({alphas, true}, rl::Output::column_major(theta.data(), p.m + 1, 2));
    }
    CHECK(allocations == before);
}

TEST(forgetting_scales_the_weights) {
    Problem p(50, 3, 1);
    rl::Compressed stream;
    for (size_t i = 0; i < p.n; ++i) {
        stream.forget(0.9);
        add_rows(stream, p, i, i + 1);
        p.weights[i] *= std::pow(0.9, static_cast<double>(p.n - 1 - i));
    }
    CHECK(close(p.evaluate(stream.data()), p.expected()));
    CHECK(solves_as(stream, some_rows(p, 0, p.n), {Numbers{0, 2}, true}, 2));
    stream.forget(0);
    Numbers theta(3);
    CHECK(throws<rl::NoWeight>("has forgotten them all", [&] { stream.solve({1}, theta); }));
}

TEST(endless_forgetting_stays_normal_and_right) {
    rl::Compressed stream;
    Numbers theta(3);
    for (int t = 0; t < 5000; ++t) {
        const double fading = t < 10 ? t % 3 : 0, live = t % 5;
        stream.forget(0.7);
        for (const double value : stream.values) CHECK(std::fpclassify(value) != FP_SUBNORMAL);
        stream.add_row(std::array{fading, live}, 4 * fading + 2 * live + 1);
        if (t < 3 || t % 7 != 0) continue;
        stream.solve({0, true}, theta);
        CHECK(close(theta, {4, 2, 1}, 1e-9) || (t > 3000 && close(theta, {0, 2, 1}, 1e-9)));
    }
    CHECK(std::all_of(&stream.values[4], &stream.values[8], [](double v) { return v == 0; }));
    for (int t = 0; t < 3000; ++t) stream.forget(0.7);
    CHECK(stream.total_weight == 0 && stream.values == Numbers(16));
}

TEST(streams_of_any_scale) {
    for (const double scale : {1e-300, 1e-170, 1e170, 1e300}) {
        rl::Compressed stream;
        for (const double x : {1, 2, 3, 4, 5, 7})
            stream.add_row(std::array{x * scale}, (2 * x + 1) * scale);
        Numbers theta(2);
        stream.solve({0, true}, theta);
        CHECK(close({theta[0], theta[1] / scale}, {2, 1}));
    }
}

TEST(many_small_weights_add_up) {
    rl::Compressed stream;
    for (int i = 0; i < 100000; ++i) stream.add_row(std::array{1}, 1, 0.1);
    CHECK(close({stream.total_weight}, {10000}, 1e-15));
}

TEST(a_bad_row_changes_nothing) {
    const Numbers good{1, 2}, bad{1, NAN}, huge{1e308, 0};
    rl::Compressed stream;
    CHECK(throws<rl::BadValue>("x[1] is NaN", [&] { stream.add_row(bad, 1); }));
    CHECK(stream.values.empty() && stream.features == 0);
    stream.add_row(good, 1, 1e308);
    const rl::Compressed before = stream;
    CHECK(throws<rl::BadValue>("x[1] is NaN", [&] { stream.add_row(bad, 1, 0); }));
    CHECK(throws<rl::BadValue>("y[0] is infinite", [&] { stream.add_row(good, HUGE_VAL); }));
    CHECK(throws<rl::BadValue>("weight is negative", [&] { stream.add_row(good, 1, -1); }));
    CHECK(throws("x has 1 elements", [&] { stream.add_row(std::array{1}, 1); }));
    CHECK(throws("y has 2 elements", [&] { stream.add_row(good, good); }));
    CHECK(throws<std::overflow_error>("norm of a column", [&] { stream.add_row(huge, 1, 100); }));
    CHECK(throws<std::overflow_error>("sum of sample_weight",
                                      [&] { stream.add_row(good, 1, 1e308); }));
    CHECK(throws("is NaN", [&] { stream.add({rl::row_major(bad.data(), 1, 2), Numbers{1}}); }));
    CHECK(throws("factor is above 1", [&] { stream.forget(2); }));
    CHECK(throws("factor is NaN", [&] { stream.forget(NAN); }));
    CHECK(stream.values == before.values && stream.total_weight == before.total_weight);
}
