// What every route solves. For each model, a target t and a total penalty, it minimises
//
//     |A w + level * u - t|^2 + penalty * w' F w.
//
// A = sqrt(s) (X - means), u = sqrt(s) and t = sqrt(s) y, with the weights s scaled to a total near
// 1. F is the diagonal of penalty factors. The level is the prediction at the means, so that the
// intercept is level - means . w. Without an intercept, the means and the level are zero.
#pragma once

#include "readers/rows.hpp"

namespace ridgeloss::detail {

class Problem {
public:
    /// What the rows of a factor, which are taken as plain ones, stand for.
    struct Origin {
        double weight;
        Numbers noise;  ///< as Rows::inherited_noise
    };

    /// Checks the values of the weights and the penalty factors. The rows are not compressed.
    Problem(const Data& rows_of, const Objective& objective, size_t models, Worker& caller,
            const Origin* origin = nullptr);
    /// The same with other factors, and with this penalty for the models that have none.
    Problem(Problem other, Numbers factors, double in_place_of_zero);

    /// The same, on another thread.
    Problem(const Problem& other, Worker& helper);

    const Data& data;
    Worker& worker;
    const size_t n, m, k;  ///< rows, features, models
    const bool fits_intercept;
    const double weight;        ///< the total, as given
    const double weight_scale;  ///< a power of four
    Rows rows;

    [[nodiscard]] double penalty(size_t model) const { return penalties_[model]; }
    [[nodiscard]] bool has_penalty() const { return kernels().largest(penalties_.data(), k) > 0; }
    [[nodiscard]] const Numbers& penalty_factors() const { return factors_; }
    [[nodiscard]] bool is_free(size_t feature) const { return factors_[feature] == 0; }
    /// sqrt(f), or 1 for a free column. Ties are broken by the shortest vector of weights times
    /// these.
    [[nodiscard]] double tie_root(size_t feature) const {
        return is_free(feature) ? 1 : std::sqrt(factors_[feature]);
    }
    /// The column of y that a model fits. The models may go through the targets several times.
    [[nodiscard]] size_t target(size_t model) const {
        return model % std::max<size_t>(rows.targets(), 1);
    }

private:
    Numbers penalties_, factors_;
};

}  // namespace ridgeloss::detail
