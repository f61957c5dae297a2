#include "solve/path.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

Interpolation::Interpolation(OwnedPanel penalised, size_t length, Numbers penalties, double noise,
                             Worker& worker)
    : penalised_(std::move(penalised)), length_(length), penalties_(std::move(penalties)) {
    const size_t count = penalties_.size();
    for (size_t i = 0; i < count; ++i) norms_.push_back(norm(penalised_.column(i), length));
    HouseholderFactor r(count, 0, worker);
    r.absorb_rows(length, worker, [&](Range rows, Panel tile) {
        copy(as_const(from(penalised_.panel(), rows.begin)), rows.size(), tile);
    });
    r.absorb_rows(count, worker, [&](Range rows, Panel tile) {
        for (size_t i = rows.begin; i < rows.end; ++i)
            column(tile, i)[i - rows.begin] = noise * norms_[i];
    });
    factor_ = Factor::of_qr(r, worker);
}

Interpolation::Fit Interpolation::fit(double penalty, double* shares) const {
    const size_t count = penalties_.size();
    std::fill_n(shares, count, 0.0);
    const auto same = std::find(penalties_.begin(), penalties_.end(), penalty);
    if (same != penalties_.end()) return shares[same - penalties_.begin()] = 1, Fit{0, 0, 1};
    if (!factor_) return {HUGE_VAL, HUGE_VAL, HUGE_VAL};

    for (size_t i = 0; i < count; ++i) shares[i] = 1 / (penalties_[i] - penalty);
    factor_->view().forward({shares, 0, 1});
    const double length = norm(shares, count);
    if (!std::isnormal(length)) return {HUGE_VAL, HUGE_VAL, HUGE_VAL};
    kernels().scale(shares, count, 1 / length);
    factor_->view().backward({shares, 0, 1});
    double sum = 0, terms = 0;
    for (size_t i = 0; i < count; ++i) sum += shares[i] /= penalties_[i] - penalty;
    if (!std::isnormal(sum)) return {HUGE_VAL, HUGE_VAL, HUGE_VAL};
    kernels().scale(shares, count, 1 / sum);
    for (size_t i = 0; i < count; ++i)
        terms += std::abs(shares[i] * (penalties_[i] - penalty)) * norms_[i];
    return {1 / length, terms, norm(shares, count)};
}

OwnedPanel Interpolation::residuals(const Numbers& penalties, ConstPanel shares,
                                    Worker& worker) const {
    OwnedPanel factors(shares.count, padded(penalties_.size())),
        sums(shares.count, padded(length_));
    for (size_t c = 0; c < shares.count; ++c) {
        for (size_t i = 0; i < penalties_.size(); ++i)
            factors.column(c)[i] = column(shares, c)[i] * (penalties_[i] - penalties[c]);
    }
    share_columns(shares.count, length_ * penalties_.size() / 4, worker, [&](Range own) {
        add_product(penalised_.panel(), length_, as_const(select(factors.panel(), own)),
                    select(sums.panel(), own));
    });
    return sums;
}

}  // namespace ridgeloss::detail
