#include "solve/direct.hpp"

namespace ridgeloss::detail {
namespace {

class FactorInverse final : public Inverse {
public:
    explicit FactorInverse(Factor factor) : factor_(std::move(factor)) {}

    void solve(Panel columns, Request request, Worker& worker) const override {
        factor_.solve(columns, request.energies, worker);
    }

private:
    Factor factor_;
};

}  // namespace

std::unique_ptr<Inverse> DirectRoute::invert(double penalty, Worker& worker) const {
    std::optional<Factor> factor = pencil_.factor(penalty, worker);
    if (!factor) return nullptr;
    const auto [amplification, is_clear] = factor->condition(clearances(penalty));
    const double contraction = pencil_.contraction(amplification);
    if (!traits.is_last && !(is_clear && contraction <= most_contraction)) return nullptr;
    auto inverse = std::make_unique<FactorInverse>(std::move(*factor));
    inverse->accuracy = accuracy({std::min(contraction, 1.0), amplification}, penalty);
    return inverse;
}

}  // namespace ridgeloss::detail
