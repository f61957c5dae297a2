#include "solve/route.hpp"

namespace ridgeloss::detail {

Equations::Equations(const Problem& problem, const Moments& moments, const std::vector<Task>& tasks)
    : problem_(problem),
      moments_(moments),
      tasks_(tasks),
      passes_(problem, problem.fits_intercept ? &moments : nullptr),
      theta_(tasks.size(), padded(problem.m + 1), Precision::doubled) {
    double largest = 0;
    for (size_t c = 0; c < tasks.size(); ++c) {
        const size_t target = target_of(c);
        add_at(theta_.panel(), c, problem.m, moments.mean(target));
        largest = std::max(largest, moments.uncentred_norm(target));
    }
    // Both the unit and its product with the weights' scale must be well within range.
    constexpr double most = 0x1p1000;
    const double scale = problem.weight_scale;
    unit_ =
        std::clamp(unit_for(largest), 1 / most / std::min(scale, 1.0), most / std::max(scale, 1.0));
}

OwnedPanel Equations::answers(const Indices& which) const {
    return gather(theta_.panel(), problem_.m + 1, which);
}

double Equations::size(size_t task) const {
    const double* w = theta_.column(task);
    double squares = 0;
    Buffer scratch;
    for_pieces({0, problem_.m}, inline_column, [&](Range piece) {
        double* terms = scratch.reserve(piece.size());
        for (size_t j = piece.begin; j < piece.end; ++j)
            terms[j - piece.begin] = moments_.norms[j] * (w[j] * unit_);
        squares += kernels().sum_of_squares(terms, piece.size());
    });
    // A constant target has only its rounding to go by.
    const size_t target = target_of(task);
    return std::max({std::sqrt(squares), unit_ * moments_.norms[target],
                     unit_ * roundoff * moments_.offset(target)});
}

bool Equations::is_small() const {
    constexpr size_t most_products =
        4096;  // beyond which a doubled pass shows in the time of a call
    return numbers_in(problem_.data.x) <= most_products / problem_.k;
}

Targets Equations::targets_of(const Indices& which) const {
    Targets targets{which, unit_};
    for (size_t& c : targets.columns) c = problem_.target(tasks_[c].model);
    return targets;
}

void Equations::check_for_underflow(ConstPanel back_projection) {
    for (size_t j = 0; j < problem_.m; ++j) {
        if (!moments_.is_zero(j)) continue;
        for (size_t c = 0; c < back_projection.count; ++c)
            has_underflowed_ |= column(back_projection, c)[j] != 0;
    }
}

}  // namespace ridgeloss::detail
