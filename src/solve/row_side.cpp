// The side whose unknowns are the rows' multipliers. Its remainder is what the residuals and the
// multipliers leave of each other.
#include "solve/row_space.hpp"

namespace ridgeloss::detail {
namespace {

class RowSide final : public Side {
public:
    RowSide(const RowSpace& space, Range models, double unit)
        : space_(space),
          problem_(space.problem),
          y_(problem_.y(models)),
          unit_(unit),
          weighted_(models.size(), padded(problem_.n), Precision::doubled),
          columns_(models.size(), padded(problem_.n), Precision::doubled),
          free_steps_(models.size(), space.q().count, Precision::plain),
          leaks_(models.size(), space.q().count, Precision::doubled) {
        lags = !space.free.empty();
    }

    Panel remainders(const Theta& theta, double* direct) override {
        const Panel out = columns_.panel(), steps = free_steps_.panel();
        PassRequest request{&y_, Precision::doubled, unit_, false, &out};
        request.has_zero_w = std::exchange(is_first_, false);
        static_cast<void>(problem_.pass(theta, space_.moments, request));
        clear(steps);
        for (size_t c = 0; c < out.count; ++c) {
            const double penalty = problem_.penalty(theta.models.begin + c);
            double* v = out.data + c * out.stride;
            for (size_t i = 0; i < problem_.n; ++i) {
                const Doubled pull =
                    multiply(doubled_at(std::as_const(weighted_).panel(), c, i), {penalty, 0});
                v[i] = -rounded(doubled_at(as_const(out), c, i) + pull);
            }
            space_.unweight(v);
            for (int twice = 0; twice < 2; ++twice)
                space_.project(v, steps.data + c * steps.stride);
            direct[c] = norm(steps.data + c * steps.stride, steps.stride) /
                        space_.amplification(penalty) * space_.free_condition;
        }
        return {out.data, out.stride, out.count};
    }

    void correct(Theta& theta, ConstPanel /*the remainders' own memory*/) override {
        const Panel a{columns_.panel().data, columns_.panel().stride, columns_.panel().count};
        for (size_t c = 0; c < a.count; ++c) {
            space_.project(a.data + c * a.stride);
            plug_leaks(c, a.data + c * a.stride);
        }
        const Slopes sums = space_.back_project(a, theta, Precision::doubled);
        const size_t first_free = problem_.fits_intercept, count = space_.q().count;
        for (size_t c = 0; c < a.count; ++c) {
            for (size_t i = 0; i < problem_.n; ++i)
                add_at(weighted_.panel(), c, i, {-a.data[c * a.stride + i], 0});

            double* steps = free_steps_.panel().data + c * count;
            for (size_t j = count; j-- > 0;) {
                for (size_t i = j + 1; i < count; ++i) steps[j] -= space_.r(j, i) * steps[i];
                steps[j] /= space_.r(j, j);
            }
            if (first_free > 0) add_at(theta.intercepts.panel(), 0, c, {steps[0] / unit_, 0});
            const auto move = [&](size_t j, Doubled step) {
                theta.move(c, j, {step.high / unit_, step.low / unit_}, space_.moments);
            };
            for (size_t j = 0; j < problem_.m; ++j) {
                const Doubled sum = doubled_at(sums.w.panel(), c, j);
                move(j, multiply(sum, {space_.inverse_factors[j], 0}));
                is_spoiled |= sum.high != 0 && space_.moments.norms[j] == 0 &&
                              space_.moments.means[j].high == 0;
            }
            for (size_t i = first_free; i < count; ++i) {
                const size_t j = space_.free[i - first_free];
                move(j, {steps[i], 0});
                add_at(leaks_.panel(), c, i, doubled_at(sums.w.panel(), c, j));
            }
        }
    }

private:
    /// Rounding leaves the multipliers a little part in the free columns. This takes it out again.
    void plug_leaks(size_t c, double* a) const {
        const ConstPanel q = space_.q();
        Numbers shares(q.count);
        for (size_t j = problem_.fits_intercept; j < q.count; ++j) {
            shares[j] = doubled_at(leaks_.panel(), c, j).high;
            for (size_t i = 0; i < j; ++i) shares[j] -= space_.r(i, j) * shares[i];
            shares[j] /= space_.r(j, j);
            for (size_t i = 0; i < problem_.n; ++i) a[i] -= shares[j] * q.data[j * q.stride + i];
        }
    }

    const RowSpace& space_;
    const Problem& problem_;
    Dense y_;
    double unit_;
    bool is_first_ = true;
    OwnedPanel weighted_;    // the multipliers, times the roots of the weights
    OwnedPanel columns_;     // remainders, and then corrections
    OwnedPanel free_steps_;  // along the basis of the free columns
    OwnedPanel leaks_;       // the products of the multipliers with the free columns
};

}  // namespace

Route make_row_route(const char* name, const std::shared_ptr<const RowSpace>& space,
                     decltype(Route::invert) invert, size_t inverse_size) {
    const auto make_side = [space](const Route&, Range models, double unit, Precision) {
        return std::make_unique<RowSide>(*space, models, unit);
    };
    return {name, space->moments, std::move(invert), make_side, inverse_size};
}

std::shared_ptr<const RowSpace> make_space(const Problem& problem, const Moments& moments) {
    auto space = std::make_shared<RowSpace>(problem, moments);
    return space->prepare() ? space : nullptr;
}

}  // namespace ridgeloss::detail
