#include "solve/equations.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

/// Of the numbers term(0), ..., term(count - 1).
template <class Term>
double norm_of_terms(size_t count, Term term) {
    double squares = 0, terms[inline_column];
    for_pieces({0, count}, inline_column, [&](Range piece) {
        for (size_t j = piece.begin; j < piece.end; ++j) terms[j - piece.begin] = term(j);
        squares += kernels().sum_of_squares(terms, piece.size());
    });
    return std::sqrt(squares);
}

bool repays_centring_tiles(const Problem& problem, const Moments& moments) {
    // So many models have their tiles copied anyway, and so large an offset would cost a digit.
    constexpr size_t many_models = 16;
    constexpr double large_offset = 10;
    if (!problem.fits_intercept || problem.k < many_models || problem.rows.is_sparse() ||
        problem.rows.has_remainders())
        return false;
    for (size_t j = 0; j < problem.m; ++j) {
        if (moments.norms[j] > 0 && moments.offset(j) > large_offset * moments.norms[j])
            return true;
    }
    return false;
}

}  // namespace

void combine_columns(Panel panel, size_t length, const Indices& which, const Indices& anchors,
                     ConstPanel shares, Worker& worker) {
    const OwnedPanel known = gather(as_const(high_parts(panel)), length, anchors);
    share_columns(which.size(), length * (anchors.size() / 4 + 2), worker, [&](Range own) {
        OwnedPanel sums(own.size(), padded(length));
        add_product(known.panel(), length, select(shares, own), sums.panel());
        for (size_t c = 0; c < own.size(); ++c) {
            clear(select(panel, which[own.begin + c]));
            std::copy_n(sums.column(c), length, column(panel, which[own.begin + c]));
        }
    });
}

Equations::Equations(const Problem& problem, const Moments& moments, const std::vector<Task>& tasks)
    : problem_(problem),
      moments_(moments),
      tasks_(tasks),
      passes_(problem, problem.fits_intercept ? &moments : nullptr,
              repays_centring_tiles(problem, moments)),
      theta_(tasks.size(), padded(problem.m + 1), Precision::doubled) {
    constexpr size_t most_products =
        4096;  // beyond which a doubled pass shows in the time of a call
    is_polished_ = numbers_in(problem.data.x) <= most_products / problem.k;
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
    for (size_t c = 0; c < tasks.size(); ++c) sizes_.push_back(sizes_of(c, 0, 0));
}

OwnedPanel Equations::answers(const Indices& which) const {
    return gather(theta_.panel(), problem_.m + 1, which);
}

void Equations::combine(const Indices& which, const Indices& anchors, ConstPanel shares) {
    const size_t m = problem_.m;
    combine_columns(theta_.panel(), m, which, anchors, shares, problem_.worker);
    // The levels share an offset, and the shares add up to 1 only to within rounding.
    const Doubled first = doubled_at(theta_.panel(), anchors[0], m);
    for (size_t c = 0; c < which.size(); ++c) {
        Doubled level = first;
        for (size_t i = 1; i < anchors.size(); ++i)
            level +=
                column(shares, c)[i] * rounded(doubled_at(theta_.panel(), anchors[i], m) - first);
        add_at(theta_.panel(), which[c], m, level);
    }
    update_sizes(which);
}

double Equations::norm_of(const double* w) const {
    return norm_of_terms(problem_.m, [&](size_t j) { return moments_.norms[j] * (w[j] * unit_); });
}

Equations::Sizes Equations::sizes_of(size_t task, double norm, double terms) const {
    // A constant target has only its rounding to go by.
    const size_t target = target_of(task);
    return {std::max(
                {norm, unit_ * moments_.norms[target], unit_ * roundoff * moments_.offset(target)}),
            terms + unit_ * moments_.uncentred_norm(target)};
}

void Equations::update_sizes(const Indices& which) {
    const double root = std::sqrt(moments_.weight);
    share_columns(which.size(), 4 * problem_.m, problem_.worker, [&](Range own) {
        for (size_t c = own.begin; c < own.end; ++c) {
            const double* w = theta_.column(which[c]);
            const auto uncentred = [&](size_t j) {
                return (moments_.norms[j] + root * std::abs(moments_.means[j])) * (w[j] * unit_);
            };
            const double size = norm_of(w);
            const double terms =
                passes_.centres_tiles() ? size : norm_of_terms(problem_.m, uncentred);
            sizes_[which[c]] = sizes_of(which[c], size, terms);
        }
    });
}

/// A residual is off by u times its uncentred terms, and by more where the sums of many have run
/// on.
double Equations::plain_error(size_t task) const {
    const double growth = 2 + std::sqrt(static_cast<double>(problem_.m)) / 8;
    const double error = roundoff * growth * sizes_[task].terms;
    return error == 0 ? 0 : error * accuracy_for(task).sensitivity;
}

double Equations::allowed_share(size_t task) const {
    if (is_polished()) return 0;
    return rounding_tolerance / direct_tolerance * tasks_[task].accuracy.tolerance;
}

bool Equations::can_be_plain(const Indices& which) const {
    return !is_polished() && std::all_of(which.begin(), which.end(), [&](size_t c) {
        return plain_error(c) <= overestimate_ * allowed_share(c) * magnitude(c);
    });
}

Targets Equations::targets_of(const Indices& which) const {
    Targets targets{which, unit_};
    for (size_t& c : targets.columns) c = problem_.target(tasks_[c].model);
    return targets;
}

}  // namespace ridgeloss::detail
