// What the routes that factor H share. A few penalties get a factor each, and more share a
// reduction. Either serves if it contracts, and hides no dependence.
#pragma once

#include "factor/pencil.hpp"
#include "solve/route.hpp"

namespace ridgeloss::detail {

/// Above this, a stronger route is faster than ten more corrections, or the only one that
/// converges.
constexpr double most_contraction = 0.05;

class DirectRoute : public Route {
public:
    DirectRoute(const char* name, Worker& worker, Pencil pencil, bool is_last = false)
        : Route({name, pencil.order() * pencil.order(), is_last}),
          pencil_(std::move(pencil)),
          worker_(worker) {}

    [[nodiscard]] Inverted invert(const double* penalties, size_t count) const override;
    /// From that of the unknowns to that of the weights.
    [[nodiscard]] virtual Accuracy accuracy(const Accuracy& of_unknowns, double penalty) const = 0;

protected:
    Pencil pencil_;

private:
    /// For each unknown, as in rank.hpp. None if the unknowns are known to be independent.
    [[nodiscard]] virtual Numbers clearances(double penalty) const = 0;

    [[nodiscard]] Inverted reduce_plainly(const double* penalties, size_t count) const;

    Worker& worker_;
};

}  // namespace ridgeloss::detail
