#include "problem.hpp"

namespace {

/// Whether the gradient at theta is nothing beside the gradient at zero.
bool is_stationary(const rl::Data& data, const rl::Objective& objective, size_t m, size_t k,
                   const Numbers& theta) {
    const auto steepest = [&](const Numbers& at) {
        rl::Model model{rl::row_major(at.data(), m, k), objective.alpha, 0,
                        objective.penalty_factor};
        if (objective.fit_intercept) model.intercept = rl::Vector(at.data() + m * k, k);
        Numbers loss(k), gradient(at.size());
        rl::evaluate(data, model, loss, gradient);
        double largest = 0;
        for (const double slope : gradient) largest = std::max(largest, std::abs(slope));
        return largest;
    };
    return steepest(theta) <= 1e-10 * steepest(Numbers(theta.size()));
}

void check_minimum(const rl::Data& data, const rl::Objective& objective, size_t m, size_t k) {
    const size_t rows = m + objective.fit_intercept;
    Numbers theta(rows * k), threaded(theta.size());
    rl::minimize(data, objective, rl::Output::row_major(theta.data(), rows, k));
    CHECK(is_stationary(data, objective, m, k, theta));
    rl::minimize(data, objective, rl::Output::row_major(threaded.data(), rows, k), {3});
    CHECK(threaded == theta);
}

}  // namespace

TEST(a_line_through_four_points) {
    const Numbers x{1, 2, 3, 4}, y{2, 3, 4, 5};
    const rl::Compressed small = rl::compress({{x, y}});
    for (const rl::Fit& fit :
         {rl::minimizer({x, y}, {1.25, true}), rl::minimizer(small, {1.25, true})}) {
        CHECK(close(fit.weights, {0.5}) && close({fit.intercept}, {2.25}));
    }
    const rl::Fit through_zero = rl::minimizer({x, y}, {});
    CHECK(close(through_zero.weights, {4.0 / 3}) && through_zero.intercept == 0);
    CHECK(throws("for several, call minimize",
                 [&] { return rl::minimizer({x, y}, {Numbers{1, 2}}); }));
    CHECK(throws<rl::NoWeight>("no rows", [] { return rl::minimizer(rl::Compressed(), {}); }));
}

TEST(tall_and_wide_minima_in_every_layout) {
    for (const Problem& p : {Problem(40, 3, 1), Problem(9001, 12, 2), Problem(300, 70, 1),
                             Problem(7, 30, 3), Problem(40, 2500, 1)}) {
        p.in_every_layout([&](const rl::Matrix& x) {
            check_minimum(p.data(x), {0.1, false}, p.m, p.k);
            check_minimum(p.data(x), {0, true}, p.m, p.k);
            if (p.m < 100) check_minimum(p.data(x), {p.alpha, true, p.factors}, p.m, p.k);
        });
    }
}

TEST(dependent_columns_share_their_weight) {
    const Problem p(500, 4, 1);
    const Numbers once = rl::minimizer(p.data(p.layouts()[0]), {0, true}).weights;
    std::vector<rl::Vector> list;
    for (const size_t j : {0, 1, 2, 3, 0}) list.emplace_back(&p.by_column[j * p.n], p.n);
    const rl::Data twice = p.data(rl::columns(list));
    const Numbers shared{once[0] / 2, once[1], once[2], once[3], once[0] / 2};
    CHECK(close(rl::minimizer(twice, {0, true}).weights, shared));
    CHECK(close(rl::minimizer(rl::compress({twice}), {0, true}).weights, shared));
}

TEST(a_large_sparse_minimum) {
    const size_t n = 12000, per_row = 4;
    std::mt19937 random(0);
    for (const size_t m : {6000, 100000}) {
        Numbers values, y;
        std::vector<size_t> indices, offsets{0};
        for (size_t i = 0; i < n; ++i) {
            for (size_t e = 0; e < per_row; ++e) {
                values.push_back(1 + static_cast<double>(random() % 3));
                indices.push_back(random() % m);
            }
            offsets.push_back(values.size());
            y.push_back(static_cast<double>(random() % 10));
        }
        const Case named(std::to_string(m) + " features");
        check_minimum({rl::csr(values, indices, offsets, n, m), y}, {0.01, true}, m, 1);
        if (m > n) continue;
        const rl::Data transposed{rl::csc(values, indices, offsets, m, n), rl::Vector(y.data(), m)};
        check_minimum(transposed, {0.01, true}, n, 1);
    }
}

TEST(a_fit_can_be_stopped) {
    const double one = 1;
    const size_t n = size_t{1} << 36;
    const rl::Data endless{rl::element_strided(&one, n, 40, 0, 0), rl::Vector(&one, n, 0)};
    for (const size_t threads : {1, 3}) {
        int asked = 0;
        CHECK(throws<rl::Stopped>("stopped", [&] {
            return rl::minimizer(endless, {0.1}, {threads, [&] { return ++asked == 3; }});
        }));
    }
}
