// What the routes that factor H share: a factor serves if it contracts, and hides no dependence.
#pragma once

#include "factor/pencil.hpp"
#include "solve/route.hpp"

namespace ridgeloss::detail {

/// Above this, a stronger route is faster than ten more corrections, or the only one that
/// converges.
constexpr double most_contraction = 0.05;

class DirectRoute : public Route {
public:
    DirectRoute(const char* name, Pencil pencil, bool is_last = false)
        : Route({name, pencil.order() * pencil.order(), is_last}), pencil_(std::move(pencil)) {}

    [[nodiscard]] std::unique_ptr<Inverse> invert(double penalty, Worker& worker) const override;
    [[nodiscard]] bool inverts_in_parallel() const override { return true; }

private:
    /// For each unknown, as in rank.hpp. None if the unknowns are known to be independent.
    [[nodiscard]] virtual Numbers clearances(double penalty) const = 0;
    /// From that of the unknowns to that of the weights.
    [[nodiscard]] virtual Accuracy accuracy(const Accuracy& of_unknowns, double penalty) const = 0;

    Pencil pencil_;
};

}  // namespace ridgeloss::detail
