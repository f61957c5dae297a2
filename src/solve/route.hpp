// A route is one way to the minimiser: linear equations H x = b whose residual can be measured
// against the data, and an approximate inverse of H. In the primal, x is w; in the dual, it has a
// multiplier for each row.
#pragma once

#include <memory>

#include "solve/equations.hpp"

namespace ridgeloss::detail {

/// An approximate H^-1, for one penalty or a run of them.
class Inverse {
public:
    Inverse() = default;
    Inverse(const Inverse&) = delete;
    Inverse& operator=(const Inverse&) = delete;
    virtual ~Inverse() = default;

    /// What goes with each column.
    struct Request {
        const double* penalties;
        const double* enough;  ///< an error in the energy norm that need not be corrected
        double* energies;      ///< gets that error, or a bound on it
    };
    /// Turns residuals into corrections.
    virtual void solve(Panel columns, Request request, Worker& worker) const = 0;
    [[nodiscard]] virtual Accuracy accuracy(double penalty) const = 0;
};

class Route {
public:
    struct Traits {
        const char* name;
        size_t inverse_size;   ///< in numbers
        bool is_last = false;  ///< beyond its reach, the best answer that it measures has to do
    };

    /// Of the penalties that were asked for, the route is not good enough for those before
    /// `served`, and has not looked at those after.
    template <class Kind>
    struct InvertedAs {
        std::unique_ptr<Kind> inverse;
        Range served;
    };
    using Inverted = InvertedAs<Inverse>;

    explicit Route(const Traits& given) : traits(given) {}
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    virtual ~Route() = default;

    [[nodiscard]] virtual const Moments& moments() const = 0;
    /// For `count` penalties in ascending order. It looks at one at least.
    [[nodiscard]] virtual Inverted invert(const double* penalties, size_t count) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const = 0;
    const Traits traits;
};

}  // namespace ridgeloss::detail
