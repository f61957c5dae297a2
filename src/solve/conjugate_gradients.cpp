#include "solve/conjugate_gradients.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

void IterativeInverse::solve(Panel columns, Request request, Worker& /*worker*/) const {
    std::unique_ptr<ConjugateGradients> iteration;
    for (size_t c = columns.count; c-- > 0;) {  // from the largest penalty down
        const double penalty = request.penalties[c];
        request.energies[c] = NAN;
        if (penalty <= largest_failed_) continue;
        if (!iteration || penalty != request.penalties[c + 1]) iteration = prepare(penalty);
        request.energies[c] = iteration->solve(column(columns, c), request.enough[c]);
        if (std::isnan(request.energies[c])) largest_failed_ = penalty;
    }
}

double ConjugateGradients::iterate(double* b, double enough) const {
    const size_t size = inverse_penalties_.size();
    OwnedPanel vectors(4, padded(size + 1));
    double *r = vectors.column(0), *z = vectors.column(1), *p = vectors.column(2),
           *hp = vectors.column(3), *x = b;
    std::swap_ranges(b, b + size, r);
    const auto bound = [&] {
        for (size_t i = 0; i < size; ++i) z[i] = r[i] * inverse_penalties_[i];
        return std::sqrt(dot(r, z, size));
    };

    // Below about 100 u of its start, the recurrence has drifted from the true residual. The next
    // round of refinement measures that one.
    constexpr double attainable = 100 * roundoff;
    const double first = bound(), goal = std::max(enough / 2, attainable * first);
    if (first <= enough) return first;
    double rz = 1;
    for (size_t step = 0; bound() > goal; ++step) {
        if (step == budget_) return NAN;
        std::copy_n(r, size, z);
        precondition(z);
        const double old_rz = std::exchange(rz, dot(r, z, size));
        add_multiple(rz / old_rz, p, size, z);
        std::swap(p, z);
        multiply(p, hp);
        const double length = rz / dot(p, hp, size);
        if (!(length > 0)) break;
        add_multiple(length, p, size, x);
        add_multiple(-length, hp, size, r);
        worker_.progress(16 * size);
    }
    return first;
}

}  // namespace ridgeloss::detail
