// A route is one way to the minimiser: linear equations H x = b whose residual can be measured
// against the data, and an approximate inverse of H. In the primal, x is w; in the dual, it has a
// multiplier for each row.
#pragma once

#include <memory>

#include "solve/convergence.hpp"
#include "solve/passes.hpp"

namespace ridgeloss::detail {

/// An approximate H^-1.
class Inverse {
public:
    Inverse() = default;
    Inverse(const Inverse&) = delete;
    Inverse& operator=(const Inverse&) = delete;
    virtual ~Inverse() = default;

    /// What goes with each column.
    struct Request {
        const double* enough;  ///< an error in the energy norm that need not be corrected
        double* energies;      ///< gets that error, or a bound on it
    };
    /// Turns residuals into corrections.
    virtual void solve(Panel columns, Request request, Worker& worker) const = 0;

    Accuracy accuracy;
};

/// A model, and what its route has for its penalty.
struct Task {
    size_t model;
    double penalty;
    const Inverse* inverse;
    Accuracy accuracy;
};

/// The equations of some tasks, and their answers so far, which start at w = 0. Functions take the
/// tasks by their places in that list. Residuals and corrections are times a unit, in which y is
/// about 1.
class Equations {
public:
    Equations(const Problem& problem, const Moments& moments, const std::vector<Task>& tasks);
    Equations(const Equations&) = delete;
    Equations& operator=(const Equations&) = delete;
    virtual ~Equations() = default;

    struct Residuals {
        OwnedPanel columns;
        /// The errors, in the energy norm, that the equations correct without the Inverse.
        Numbers direct;
    };
    virtual Residuals residuals(const Indices& which) = 0;
    /// For the tasks of the last residuals.
    virtual void correct(const Indices& which, Panel corrections) = 0;
    /// A column of theta for each, in doubled precision.
    [[nodiscard]] virtual OwnedPanel answers(const Indices& which) const;

    /// What a task's errors are relative to.
    [[nodiscard]] double size(size_t task) const;
    /// Whether passes cost so little that even the smallest weights should get all their digits.
    [[nodiscard]] bool is_small() const;
    /// Whether a column that looked like zeros has shown itself: its squares had all underflowed.
    [[nodiscard]] bool has_underflowed() const { return has_underflowed_; }

protected:
    /// The task's column of [X y].
    [[nodiscard]] size_t target_of(size_t task) const {
        return problem_.m + problem_.target(tasks_[task].model);
    }
    [[nodiscard]] Targets targets_of(const Indices& which) const;
    void check_for_underflow(ConstPanel back_projection);

    const Problem& problem_;
    const Moments& moments_;
    const std::vector<Task>& tasks_;
    const Passes passes_;
    OwnedPanel theta_;
    double unit_;

private:
    bool has_underflowed_ = false;
};

class Route {
public:
    struct Traits {
        const char* name;
        size_t inverse_size;   ///< in numbers
        bool is_last = false;  ///< beyond its reach, the best answer that it measures has to do
    };

    explicit Route(const Traits& given) : traits(given) {}
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    virtual ~Route() = default;

    [[nodiscard]] virtual const Moments& moments() const = 0;
    /// Null where this route is not good enough for the penalty.
    [[nodiscard]] virtual std::unique_ptr<Inverse> invert(double penalty, Worker& worker) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const = 0;
    /// Whether several inverses can be made at once, which they can if they take no pass.
    [[nodiscard]] virtual bool inverts_in_parallel() const { return false; }

    const Traits traits;
};

}  // namespace ridgeloss::detail
