#include <algorithm>
#include <numeric>

#include "check.hpp"
#include "problem.hpp"

namespace {

/// From a fit in which the row's fold has no weight.
double refitted(const rl::Matrix& x, const std::vector<double>& y, const std::vector<double>& row,
                const std::vector<int>& labels, int label, double alpha) {
    std::vector<double> weights;
    weights.reserve(labels.size());
    for (const int own : labels) weights.push_back(own != label);
    const auto kept = static_cast<double>(std::count(weights.begin(), weights.end(), 1.0));
    const rl::Fit fit =
        rl::minimizer({x, y, weights}, {alpha * static_cast<double>(y.size()) / kept, true});
    return std::inner_product(row.begin(), row.end(), fit.weights.begin(), fit.intercept);
}

}  // namespace

TEST(held_out_results_are_those_of_refits) {
    struct Size {
        size_t n, m, folds;
    };
    for (const auto [n, m, folds] :
         {Size{60, 7, 60}, {90, 20, 17}, {300, 9, 3}, {50, 70, 2}, {24, 40, 24}}) {
        std::vector<double> values(n * m), y(n), alphas{0, 0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 1};
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = std::sin(static_cast<double>(i * i % 1009));
        std::vector<int> labels(n);
        for (size_t i = 0; i < n; ++i) {
            y[i] = std::cos(static_cast<double>(i * i));
            labels[i] = static_cast<int>(i % folds) - 1;
            for (size_t j = 0; j < 5 && n > m; ++j)
                values[i * m + j] = i == 7 * j;  // rows that alone determine a weight
        }
        const rl::Data data{rl::row_major(values.data(), n, m), y};
        std::vector<double> errors(alphas.size()), predictions(n * alphas.size());
        rl::cross_validate(data, {alphas, true}, rl::Folds{labels}, errors, {3});
        rl::cross_val_predict(data, {alphas, true}, rl::Folds{labels},
                              rl::Output::column_major(predictions.data(), n, alphas.size()));
        for (const size_t a : {0, 7}) {
            double squares = 0;
            for (size_t i = 0; i < n; ++i) {
                const double expected = refitted(data.x, y, {&values[i * m], &values[i * m] + m},
                                                 labels, labels[i], alphas[a]);
                CHECK(std::abs(predictions[a * n + i] - expected) < 1e-8);
                squares += (expected - y[i]) * (expected - y[i]) / static_cast<double>(n);
            }
            CHECK(std::abs(errors[a] - squares) < 1e-8 * squares);
        }
    }
}

TEST(every_layout_has_the_same_held_out_errors) {
    const Problem p(301, 6, 1);
    std::vector<std::int64_t> labels(301);
    for (size_t i = 0; i < labels.size(); ++i)
        labels[i] = (std::int64_t{1} << 60) + static_cast<std::int64_t>(i * i % 7);
    for (const rl::Folds& folds : {rl::Folds{}, rl::Folds{size_t{4}}, rl::Folds{labels}}) {
        std::vector<double> errors;
        for (const rl::Matrix& x : p.layouts())
            rl::cross_validate(p.data(x), {0.1, true}, folds, {&errors.emplace_back(), 1});
        for (const double error : errors) CHECK(std::abs(error - errors[0]) < 1e-10 * error);
    }
}

TEST(what_cannot_be_held_out) {
    using Refused = std::invalid_argument;
    const std::vector<double> two{1, 2}, bad{1, NAN};
    const double square[2][2] = {{1, 2}, {3, 5}};
    const rl::Data data{square, two};
    std::vector<double> out(2), four(4);
    const auto refuses = [&](const char* message, const rl::Data& rows, const rl::Folds& folds) {
        return throws<Refused>(message, [&] { rl::cross_validate(rows, {two}, folds, out); });
    };
    CHECK(throws<Refused>("folds must be at least 2, not -1", [] { return rl::Folds{-1}; }));
    CHECK(refuses("folds must be from 2 to X's 2 rows, not 3", data, rl::Folds{3}));
    CHECK(refuses("folds has 4 labels", data, rl::Folds{four}));
    CHECK(refuses("folds[1] is NaN", data, rl::Folds{bad}));
    CHECK(refuses("one fold has all the weight", data, rl::Folds{std::vector{7, 7}}));
    CHECK(refuses("is NaN", {square, bad}, {}));
    CHECK(refuses("errors has 2 elements", {square, square}, {}));
    const rl::Compressed compressed = rl::compress({data});
    CHECK(refuses("compressed rows cannot be held out", compressed.data(), {}));
    CHECK(throws<Refused>("a flat errors",
                          [&] { rl::cross_validate({square, square}, {two}, {}, four); }));
}
