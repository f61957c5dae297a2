#include "stream/solve.hpp"

#include "factor/factor.hpp"
#include "factor/rank.hpp"
#include "support/outputs.hpp"

namespace ridgeloss::detail {
namespace {

class Solver {
public:
    Solver(const StreamFactor& factor, const Objective& objective, double* scratch)
        : factor_(factor), objective_(objective), m_(factor.upper.order - 1) {
        const size_t stride = padded(m_ + 2);
        const auto take = [&](size_t count) {
            return Panel{std::exchange(scratch, scratch + count * stride), stride, count};
        };
        copy_ = {take(m_ + 2).data, factor.upper.stride, m_ + 1, 1};
        lower_ = take(m_);
        vectors_ = take(4);
        inverse_scales_ = take(1).data;
        clearances_ = take(1).data;
    }

    /// The weights and then the intercept, or null.
    const double* solve(size_t model) {
        const size_t target = m_ + (factor_.upper.targets > 1 ? model : 0);
        penalise(model, target);
        const Upper system = copy_.after(1);
        for (size_t j = 0; j < m_; ++j) {
            const auto inverse_scale = equilibrate_column(system.column(j), j, lower_);
            if (!inverse_scale) return nullptr;
            inverse_scales_[j] = *inverse_scale;
        }
        const FactorView view{as_const(lower_), inverse_scales_};
        if (!view.condition(clearances_, vectors_).is_clear) return nullptr;
        double* const w = vectors_.data;
        std::copy_n(system.column(m_), m_, w);
        view.backward(select(vectors_, 0));
        w[m_] = objective_.fit_intercept ? factor_.centring.intercept(m_, target, w, 1) : 0;
        return std::all_of(w, w + m_ + 1, [](double v) { return std::isfinite(v); }) ? w : nullptr;
    }

private:
    void penalise(size_t model, size_t target) {
        const Upper& all = factor_.upper;
        std::copy_n(all.data, all.order * all.stride, copy_.data);
        std::copy_n(all.column(1 + target), all.order + 1, copy_.column(all.order));
        const bool centres = objective_.fit_intercept;
        if (!centres) drop_column(0);

        const PerColumn& alpha = objective_.alpha;
        const double root = std::sqrt(alpha.each ? value_at(*alpha.each, model) : alpha.all) *
                            std::sqrt(factor_.weight);
        for (size_t j = 0; j < m_; ++j) {
            const double* values = all.column(1 + j);
            const Noise noise =
                Noise::of(norm(values + centres, j + 2 - centres),
                          centres ? std::abs(values[0]) : 0, factor_.centring.noise[j]);
            const auto& factors = objective_.penalty_factor;
            const double own = factors ? root * std::sqrt(value_at(*factors, j)) : root;
            clearances_[j] = noise.clearance(own);
            if (noise.is_constant()) {
                drop_column(1 + j);
            } else if (own > 0) {
                std::fill_n(vectors_.data, m_ + 1 - j, 0.0);
                vectors_.data[0] = own;
                rotate_in(copy_.after(1 + j), vectors_.data, column(vectors_, 1));
            }
        }
    }

    /// Without column j, row j is no part of a triangle, and is rotated into the rest.
    void drop_column(size_t j) {
        std::fill_n(copy_.column(j), j + 1, 0.0);
        for (size_t c = j + 1; c <= copy_.order; ++c)
            vectors_.data[c - j - 1] = std::exchange(copy_.column(c)[j], 0);
        rotate_in(copy_.after(j + 1), vectors_.data, column(vectors_, 1));
    }

    const StreamFactor& factor_;
    const Objective& objective_;
    size_t m_;
    Upper copy_{};  // with one target
    Panel lower_{}, vectors_{};
    double *inverse_scales_, *clearances_;
};

}  // namespace

size_t solving_space(size_t features) { return (2 * features + 8) * padded(features + 2); }

bool solve_by_rotations(const StreamFactor& factor, const Objective& objective, size_t models,
                        const Output& theta, double* scratch) {
    Solver solver(factor, objective, scratch);
    for (size_t model = 0; model < models; ++model) {
        const double* found = solver.solve(model);
        if (!found) return false;
        for (size_t j = 0; j + 1 < factor.upper.order + objective.fit_intercept; ++j)
            element_at(theta, j * models + model) = found[j];
    }
    return true;
}

}  // namespace ridgeloss::detail
