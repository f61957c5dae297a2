// The side whose unknowns are the weights. Its remainder is the gradient by the centred columns.
#include <cmath>

#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class ColumnSide final : public Side {
public:
    ColumnSide(const Problem& problem, const Route& route, Range models, double unit,
               Precision precision, const OwnedPanel* start)
        : problem_(problem),
          route_(route),
          moments_(route.moments),
          y_(problem.y(models)),
          request_{&y_, precision, unit},
          start_(start),
          columns_(models.size(), padded(problem.m), Precision::plain),
          intercept_steps_(models.size()) {}

    Panel remainders(const Theta& theta, double* direct) override {
        const Panel out = columns_.panel();
        const size_t m = problem_.m;
        if (const OwnedPanel* start = std::exchange(start_, nullptr)) {
            for (size_t c = 0; c < out.count; ++c) {
                const size_t target = problem_.target(theta.models.begin + c);
                const double* cosines = start->panel().data + (target - m) * start->panel().stride;
                const double norm = moments_.norms[target] * request_.unit;
                for (size_t j = 0; j < m; ++j) out.data[c * out.stride + j] = cosines[j] * norm;
                direct[c] = 0;
            }
            return out;
        }
        const Slopes slopes = problem_.pass(theta, moments_, request_);
        const auto spread =
            route_.spread ? std::optional(route_.spread(theta, moments_)) : std::nullopt;
        for (size_t c = 0; c < out.count; ++c) {
            const double penalty = problem_.penalty(theta.models.begin + c);
            for (size_t j = 0; j < m; ++j) {
                const Doubled w = doubled_at((spread ? *spread : theta).w.panel(), c, j),
                              slope = doubled_at(slopes.w.panel(), c, j);
                const Doubled pull = multiply({w.high * request_.unit, w.low * request_.unit},
                                              {penalty * problem_.factor(j), 0});
                out.data[c * out.stride + j] = -rounded(slope + pull);
                // A column whose squares have all underflowed.
                is_spoiled |=
                    slope.high != 0 && moments_.norms[j] == 0 && moments_.means[j].high == 0;
            }
            const double sum = problem_.fits_intercept ? rounded(slopes.intercepts[c]) : 0;
            intercept_steps_[c] = sum == 0 ? 0 : -sum / moments_.ones_squared;
            direct[c] = std::abs(intercept_steps_[c]) * std::sqrt(moments_.ones_squared);
        }
        return out;
    }

    void correct(Theta& theta, ConstPanel corrections) override {
        for (size_t c = 0; c < corrections.count; ++c) {
            add_at(theta.intercepts.panel(), 0, c, {intercept_steps_[c] / request_.unit, 0});
            for (size_t j = 0; j < problem_.m; ++j) {
                theta.move(c, j, {corrections.data[c * corrections.stride + j] / request_.unit, 0},
                           moments_);
            }
        }
    }

private:
    const Problem& problem_;
    const Route& route_;
    const Moments& moments_;
    Dense y_;
    PassRequest request_;
    const OwnedPanel* start_;
    OwnedPanel columns_;
    Numbers intercept_steps_;
};

}  // namespace

decltype(Route::make_side) column_side(const Problem& problem,
                                       std::shared_ptr<const OwnedPanel> start) {
    return [&problem, start = std::move(start)](const Route& route, Range models, double unit,
                                                Precision precision) {
        return std::make_unique<ColumnSide>(problem, route, models, unit, precision, start.get());
    };
}

}  // namespace ridgeloss::detail
