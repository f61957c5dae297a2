// A minimisation, in the units that all routes share, and the passes over its data.
//
// The weights are scaled to a total near 1. So the problem is to minimise, for each model,
//
//     |A w + b ones - t|^2 + penalty * sum_j f_j w_j^2,
//
// where A, ones and t are the rows as Rows gives them.
#pragma once

#include "pass/pass.hpp"
#include "readers/rows.hpp"

namespace ridgeloss::detail {

/// The columns of [X y], about their weighted means if there is an intercept, and else about zero.
struct Moments {
    std::vector<Doubled> means;
    Numbers norms;
    double ones_squared = 0;

    [[nodiscard]] double uncentred_norm(size_t j) const;
};

/// Some consecutive models, in doubled precision.
struct Theta {
    Range models;
    OwnedPanel w;
    OwnedPanel intercepts;  ///< one column

    Theta(size_t features, Range which)
        : models(which),
          w(which.size(), padded(features), Precision::doubled),
          intercepts(1, which.size(), Precision::doubled) {}

    /// Adds `step` times a centred column to model c, counted from the first.
    void move(size_t c, size_t feature, Doubled step, const Moments& moments);
};

/// Of the residuals' sum of squares, halved: by the weights of centred columns, and by the
/// intercept.
struct Slopes {
    OwnedPanel w;
    std::vector<Doubled> intercepts;
};

struct PassRequest {
    const Dense* y = nullptr;  ///< with one column, or one for each of the Theta's models
    Precision precision = Precision::doubled;
    double unit = 1;  ///< a power of two that multiplies the results
    bool wants_slopes = true;
    const Panel* residuals = nullptr;  ///< gets them, times their weights
    /// Back-projects -y itself, with no weights, and ignores Theta's values.
    bool is_back_projection = false;
    bool centres = true;      ///< false leaves the slopes of a single model as they are summed
    bool has_zero_w = false;  ///< which saves reading X
};

class Problem {
public:
    /// Checks the values of the weights and the penalty factors.
    Problem(const Data& rows_of, const Objective& objective, size_t models, Worker& caller);

    const Data& data;
    Worker& worker;
    const size_t n, m, k;
    const bool fits_intercept;
    const double weight;        ///< the total, as given
    const double weight_scale;  ///< a power of four
    const Rows rows;

    [[nodiscard]] double penalty(size_t model) const { return penalties_[model]; }
    [[nodiscard]] double factor(size_t feature) const {
        return factors_.empty() ? 1 : factors_[feature];
    }
    /// The column of [X y] that a model fits.
    [[nodiscard]] size_t target(size_t model) const { return m + (rows.targets() > 1 ? model : 0); }
    [[nodiscard]] Dense y(Range models) const;

    /// The norm of what rounding the inputs may have put into a column.
    [[nodiscard]] double rounding_noise(const Moments& moments, size_t feature) const;
    /// The same, or what a factorisation's own rounding may: less than this of a column is nothing.
    [[nodiscard]] double noise(const Moments& moments, size_t feature) const;
    [[nodiscard]] bool is_constant(const Moments& moments, size_t feature) const {
        return moments.norms[feature] <= rounding_noise(moments, feature);
    }

    /// The slopes are empty unless they are wanted.
    [[nodiscard]] Slopes pass(const Theta& theta, const Moments& moments,
                              const PassRequest& request) const;

private:
    Numbers penalties_, factors_;
};

/// Exact, but for a's and b's low parts times each other.
Doubled multiply(Doubled a, Doubled b);

inline Doubled doubled_at(ConstPanel panel, size_t c, size_t i) {
    const double* at = panel.data + c * panel.stride + i;
    return {*at, panel.low > 0 ? at[panel.low] : 0};
}

/// Leaves the high part the nearest double.
inline void add_at(Panel panel, size_t c, size_t i, Doubled term) {
    const Doubled sum = doubled_at(as_const(panel), c, i) + term, tidy = two_sum(sum.high, sum.low);
    double* at = panel.data + c * panel.stride + i;
    *at = tidy.high;
    at[panel.low] = tidy.low;
}

}  // namespace ridgeloss::detail
