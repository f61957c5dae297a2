#include "solve/direct.hpp"

#include "solve/dual/space.hpp"

namespace ridgeloss::detail {

DirectInverse::DirectInverse(Reduction reduced, const DirectRoute& route, double amplification,
                             bool is_shared)
    : reduction(std::move(reduced)),
      route_(route),
      range_(is_shared ? route.pencil().diagonal_range() : std::nullopt),
      amplification_(is_shared ? std::hypot(amplification, 1.0) : amplification) {}

Accuracy DirectInverse::accuracy(double penalty) const {
    return route_.accuracy(of_unknowns(penalty), penalty);
}

/// H grows with the penalty, and the scales D^2 = diag(G) + penalty P by no more than the penalty
/// does.
Accuracy DirectInverse::of_unknowns(double penalty) const {
    double amplification = amplification_;
    if (range_)
        amplification = std::min(
            amplification, std::sqrt((range_->second + penalty) * reduction.inverse_norm(penalty)));
    return {std::min(route_.pencil().contraction(amplification) + reduction.error(penalty), 1.0),
            amplification};
}

double DirectInverse::typical_error(double penalty, double exposure) const {
    return route_.pencil().typical_error(std::min(of_unknowns(penalty).amplification, exposure)) +
           rotation_error(penalty);
}

double DirectInverse::rotation_error(double penalty) const {
    const double of_factor = std::isfinite(amplification_) ? roundoff * amplification_ : 0;
    return reduction.error(penalty) / 8 + of_factor +
           (route_.space() ? route_.space()->rotation_error() : 0);
}

Route::InvertedAs<DirectInverse> DirectRoute::reduce_plainly(const double* penalties, size_t count,
                                                             double covered) const {
    auto inverse = std::make_unique<DirectInverse>(pencil_.reduce(worker_), *this, HUGE_VAL,
                                                   /*is_shared=*/true);
    const auto serves = [&](double penalty) {
        if (!(inverse->of_unknowns(penalty).contraction <= most_contraction)) return false;
        const Numbers all = clearances(penalty, covered);
        double largest = 0;
        for (size_t j = 0; j < all.size(); ++j) {
            if (pencil_.gram()->scales[j] > 0)
                largest = std::max(largest, all[j] / pencil_.roots()[j]);
        }
        return largest * largest * inverse->reduction.inverse_norm(penalty) < 1;
    };
    // A larger penalty only holds the noise better.
    const auto first =
        static_cast<size_t>(std::find_if(penalties, penalties + count, serves) - penalties);
    return {std::move(inverse), {first, count}};
}

Route::Inverted DirectRoute::invert(const double* penalties, size_t count) const {
    // A reduction takes as long as some seven of Cholesky's factors, or two by QR. Beyond its
    // error, one correction would no longer give 12 digits.
    auto [inverse, served] =
        invert(penalties, count, {pencil_.gram() ? 7U : 3U, 1e-7, /*is_corrected=*/true});
    return {std::move(inverse), served};
}

Route::InvertedAs<DirectInverse> DirectRoute::invert(const double* penalties, size_t count,
                                                     const Sharing& sharing) const {
    const bool reduces = count >= sharing.least_count;
    const double least = penalties[0];
    // Noise of the order of a Gram matrix's own errors is within DirectInverse::typical_error.
    const double covered = pencil_.gram() && !sharing.is_corrected ? 64 * roundoff : 0;

    // The plain form loses this factor beside the relative one, which takes half as long again.
    constexpr double most_spread = 100;
    const auto range = reduces ? pencil_.diagonal_range() : std::nullopt;
    const double smallest = range ? range->first + least : 0;
    const bool is_even = range && range->second + least <= most_spread * smallest;
    const double plain_error =
        is_even && !sharing.is_corrected ? Reduction::epsilon * pencil_.plain_norm() : 0;
    if (is_even && plain_error <= sharing.most_error * least)
        return reduce_plainly(penalties, count, covered);

    std::optional<Factor> factor = pencil_.factor(least, worker_);
    const auto [amplification, is_clear] =
        factor ? factor->condition(clearances(least, covered)) : Condition{HUGE_VAL, false};
    const double contraction = pencil_.contraction(amplification);
    const bool is_good = traits.is_last || (is_clear && contraction <= most_contraction);
    if (!factor || !is_good) {
        // The next route will reduce too, so it may as well have the close penalties.
        constexpr double close = 100;
        const auto failed =
            reduces && !traits.is_last
                ? static_cast<size_t>(
                      std::upper_bound(penalties, penalties + count, close * least) - penalties)
                : 1;
        return {nullptr, {failed, failed}};
    }
    // A rotation would spread the errors of an ill-conditioned R to the larger penalties too.
    const bool is_rough = !sharing.is_corrected && !pencil_.gram() &&
                          pencil_.typical_error(amplification) > sharing.most_error;
    if (!reduces || is_rough)
        return {std::make_unique<DirectInverse>(Reduction(std::move(*factor)), *this, amplification,
                                                /*is_shared=*/false),
                {0, 1}};
    if (is_even && plain_error * amplification * amplification <= sharing.most_error * smallest)
        return reduce_plainly(penalties, count, covered);

    std::optional<Reduction> reduction = pencil_.reduce(std::move(*factor), least, worker_);
    if (!reduction) return {nullptr, {1, 1}};
    const double most_error = std::max(sharing.most_error, sharing.is_corrected ? contraction : 0);
    const auto is_far = [&](double penalty) { return !(reduction->error(penalty) <= most_error); };
    const auto served =
        static_cast<size_t>(std::find_if(penalties + 1, penalties + count, is_far) - penalties);
    return {std::make_unique<DirectInverse>(std::move(*reduction), *this, amplification,
                                            /*is_shared=*/true),
            {0, served}};
}

}  // namespace ridgeloss::detail
