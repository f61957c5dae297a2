#include "solve/direct.hpp"

namespace ridgeloss::detail {
namespace {

class FactorInverse final : public Inverse {
public:
    FactorInverse(Factor factor, const Accuracy& accuracy)
        : factor_(std::move(factor)), accuracy_(accuracy) {}

    void solve(Panel columns, Request request, Worker& worker) const override {
        factor_.solve(columns, request.energies, worker);
    }
    [[nodiscard]] Accuracy accuracy(double /*penalty*/) const override { return accuracy_; }

private:
    Factor factor_;
    Accuracy accuracy_;
};

class ReducedInverse final : public Inverse {
public:
    /// `amplification` is that at the least penalty, if it is known.
    ReducedInverse(Reduction reduced, const DirectRoute& route, const Pencil& pencil,
                   double amplification)
        : reduction(std::move(reduced)),
          route_(route),
          pencil_(pencil),
          range_(pencil.diagonal_range()),
          amplification_(amplification) {}

    void solve(Panel columns, Request request, Worker& worker) const override {
        reduction.solve(columns, request.penalties, request.energies, worker);
    }

    [[nodiscard]] Accuracy accuracy(double penalty) const override {
        return route_.accuracy(of_unknowns(penalty), penalty);
    }

    /// H grows with the penalty, and the scales D^2 = diag(G) + penalty P by no more than the
    /// penalty does.
    [[nodiscard]] Accuracy of_unknowns(double penalty) const {
        double amplification = std::hypot(amplification_, 1.0);
        if (range_)
            amplification = std::min(amplification, std::sqrt((range_->second + penalty) *
                                                              reduction.inverse_norm(penalty)));
        return {std::min(pencil_.contraction(amplification) + reduction.error(penalty), 1.0),
                amplification};
    }

    const Reduction reduction;

private:
    const DirectRoute& route_;
    const Pencil& pencil_;
    std::optional<std::pair<double, double>> range_;
    double amplification_;
};

}  // namespace

Route::Inverted DirectRoute::reduce_plainly(const double* penalties, size_t count) const {
    auto inverse =
        std::make_unique<ReducedInverse>(pencil_.reduce(worker_), *this, pencil_, HUGE_VAL);
    const auto serves = [&](double penalty) {
        if (!(inverse->of_unknowns(penalty).contraction <= most_contraction)) return false;
        const Numbers all = clearances(penalty);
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
    // A reduction takes as long as some seven of Cholesky's factors, or two by QR.
    const bool reduces = count >= (pencil_.gram() ? 7 : 3);
    // The plain form loses this factor beside the relative one, which takes half as long again.
    constexpr double most_spread = 100;
    const double least = penalties[0];
    if (const auto range = reduces ? pencil_.diagonal_range() : std::nullopt) {
        if (range->second + least <= most_spread * (range->first + least))
            return reduce_plainly(penalties, count);
    }

    std::optional<Factor> factor = pencil_.factor(least, worker_);
    const auto [amplification, is_clear] =
        factor ? factor->condition(clearances(least)) : Condition{HUGE_VAL, false};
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
    if (!reduces)
        return {
            std::make_unique<FactorInverse>(
                std::move(*factor), accuracy({std::min(contraction, 1.0), amplification}, least)),
            {0, 1}};

    std::optional<Reduction> reduction = pencil_.reduce(std::move(*factor), least, worker_);
    if (!reduction) return {nullptr, {1, 1}};
    // Beyond this, one correction would no longer give 12 digits.
    constexpr double most_error = 1e-7;
    const auto is_far = [&](double penalty) {
        return !(reduction->error(penalty) <= std::max(most_error, contraction));
    };
    const auto served =
        static_cast<size_t>(std::find_if(penalties + 1, penalties + count, is_far) - penalties);
    return {std::make_unique<ReducedInverse>(std::move(*reduction), *this, pencil_, amplification),
            {0, served}};
}

}  // namespace ridgeloss::detail
