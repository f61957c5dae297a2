#include <array>

#include "problem.hpp"

TEST(the_defining_example) {
    const Numbers x{1, 1, 2, 1, 3, 1, 4, 1}, w{0.2, 2}, y{2, 3, 4, 5};
    CHECK(close({rl::ridge_loss(rl::row_major(x.data(), 4, 2), w, y, 0.1)}, {2.204}));
}

TEST(gradient_hessian_product_and_options) {
    const Numbers values{1, 2, 3, 4, 5, 6}, w{1, -1}, y{0, 1, 2}, weights{1, 1, 2}, factors{0, 4};
    const rl::Dense x = rl::row_major(values.data(), 3, 2);
    Numbers two(2), three(3);
    CHECK(close({rl::value_and_grad(x, w, y, 0.5, two)}, {17.0 / 3}));
    CHECK(close(two, {-41.0 / 3, -59.0 / 3}));
    rl::hessp(x, std::array{1, 0}, 0.5, two);
    CHECK(close(two, {73.0 / 3, 88.0 / 3}));
    rl::hessp(x, std::array{0, 0, 1}, 0.5, three);
    CHECK(close(three, {6, 8, 2}));

    rl::Options options;
    options.intercept = 1;
    options.sample_weight = weights;
    options.penalty_factor = factors;
    CHECK(close({rl::value_and_grad(x, w, y, 0.5, three, options)}, {4.25}));
    CHECK(close(three, {-11.5, -18, -2.5}));
}

TEST(views) {
    const std::array<short, 9> padded{1, 2, 99, 3, 4, 99, 5, 6, 99};
    const std::array<long double, 3> first{1, 3, 5};
    const Numbers w{1, -1}, y{0, 1, 2};
    const std::vector<rl::Vector> list{first, {&padded[1], 3, 3}};
    for (const rl::Matrix& x :
         {rl::Matrix(rl::element_strided(padded.data(), 3, 2, 3, 1)),
          rl::Matrix(rl::byte_strided(&padded[6], 3, 2, -6, 2)), rl::Matrix(rl::columns(list))}) {
        CHECK(close({rl::ridge_loss(x, {w.data(), 2}, y, 0.5)}, {17.0 / 3}));
    }
    const std::array<bool, 3> flags{true, false, true};
    CHECK(rl::ridge_loss(flags, std::array{3U}, std::array{3LL, 0LL, 0LL}, 0) == 3);
}

TEST(every_small_shape_in_every_layout) {
    for (const size_t n : {1, 2, 3, 7, 8, 9, 17, 33, 70}) {
        for (const size_t m : {0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 25, 41}) {
            for (const size_t k : {1, 2, 3, 5, 10, 17}) {
                const Problem p(n, m, k);
                const Results expected = p.expected();
                p.in_every_layout([&](const rl::Matrix& x) {
                    const Results actual = p.evaluate(p.data(x));
                    CHECK(close(actual.loss, expected.loss));
                    CHECK(close(actual.gradient, expected.gradient));
                });
            }
        }
    }
}

TEST(compression_keeps_the_loss) {
    for (const size_t n : {1, 9, 70, 1100}) {
        for (const size_t m : {0, 3, 7, 8, 57}) {
            const Problem p(n, m, 1 + m % 4);
            p.in_every_layout([&](const rl::Matrix& x) {
                const rl::Compressed once = rl::compress({p.data(x)});
                CHECK(once.rows == std::min(n, m + 2));
                CHECK(close(p.evaluate(once.data()), p.expected()));
                // The same rows three times over have the same mean.
                const rl::Compressed thrice = rl::compress({once.data(), p.data(x), p.data(x)});
                CHECK(close({thrice.total_weight}, {3 * once.total_weight}));
                CHECK(close(p.evaluate(thrice.data()), p.expected()));
            });
        }
    }
}
