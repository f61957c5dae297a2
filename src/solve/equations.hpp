// What the primal and the dual equations share. Both have the form (G + penalty S'S) x = b.
#pragma once

#include "solve/convergence.hpp"
#include "solve/passes.hpp"

namespace ridgeloss::detail {

class Inverse;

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
        Numbers others;
    };
    /// By a pass over the data.
    virtual Residuals measure(const Indices& which) = 0;
    /// For the tasks of the last residuals.
    virtual void correct(const Indices& which, Panel corrections) = 0;
    /// A column of theta for each, in doubled precision.
    [[nodiscard]] virtual OwnedPanel answers(const Indices& which) const;

    // For the interpolation of path.hpp.
    /// S x for each, times the unit.
    [[nodiscard]] virtual OwnedPanel penalised(const Indices& which) const = 0;
    [[nodiscard]] virtual size_t penalised_length() const = 0;
    /// Sets each answer to the combination of those of the `anchors` that a column of `shares`
    /// gives.
    virtual void combine(const Indices& which, const Indices& anchors, ConstPanel shares);
    /// The residuals S'v, for the columns v.
    virtual Residuals imply(const Indices& which, OwnedPanel v) = 0;
    /// Makes the passes for any task as accurate as this other one needs.
    void measure_for(size_t task) { hardest_ = task; }

    /// What the rounding of a plain pass would leave in a task's w, well on the high side.
    [[nodiscard]] virtual double plain_error(size_t task) const;
    /// Has the passes take that estimate for this many times the truth.
    void set_overestimate(double factor) { overestimate_ = factor; }
    [[nodiscard]] bool can_be_plain(const Indices& which) const;

    /// Of w, for columns of unit norm, times the unit.
    [[nodiscard]] double norm_of(const double* w) const;
    /// What a task's errors are relative to: the larger of that and the centred target's.
    [[nodiscard]] double magnitude(size_t task) const { return sizes_[task].magnitude; }
    /// What the error of a first solve grows with, beside its magnitude.
    [[nodiscard]] virtual double exposure(size_t /*task*/) const { return 1; }
    /// Whether all passes are in doubled precision, and go on until even the smallest weights have
    /// all their digits. They do unasked where they cost little.
    [[nodiscard]] bool is_polished() const { return is_polished_; }
    void polish() { is_polished_ = true; }
    [[nodiscard]] double unit() const { return unit_; }

protected:
    /// The task's column of [X y].
    [[nodiscard]] size_t target_of(size_t task) const {
        return problem_.m + problem_.target(tasks_[task].model);
    }
    [[nodiscard]] Targets targets_of(const Indices& which) const;
    /// Of the task, or of the one that it is measured for.
    [[nodiscard]] const Accuracy& accuracy_for(size_t task) const {
        return tasks_[hardest_.value_or(task)].accuracy;
    }
    /// Of the magnitude, for the rounding of a pass.
    [[nodiscard]] double allowed_share(size_t task) const;
    /// After their answers have changed.
    void update_sizes(const Indices& which);

    const Problem& problem_;
    const Moments& moments_;
    const std::vector<Task>& tasks_;
    const Passes passes_;
    OwnedPanel theta_;
    double unit_;

private:
    struct Sizes {
        double magnitude;
        double terms;  ///< of a residual, as a plain pass adds them up
    };
    [[nodiscard]] Sizes sizes_of(size_t task, double norm, double terms) const;

    std::vector<Sizes> sizes_;
    std::optional<size_t> hardest_;
    double overestimate_ = 1;
    bool is_polished_;
};

/// Columns `which` of a panel of this length become combinations of its columns `anchors`.
void combine_columns(Panel panel, size_t length, const Indices& which, const Indices& anchors,
                     ConstPanel shares, Worker& worker);

}  // namespace ridgeloss::detail
