#include "solve/conjugate_gradients.hpp"

#include <cmath>

namespace ridgeloss::detail {

ConjugateGradients::ConjugateGradients(size_t size, size_t budget, Worker& worker)
    : inverse_floor_(size), budget_(budget), worker_(worker) {
    tolerance = 5e-11;
}

void ConjugateGradients::solve(Panel columns, const double* enough, double* energies,
                               Worker& /*worker*/) const {
    for (size_t c = 0; c < columns.count; ++c) {
        energies[c] = solve_one(columns.data + c * columns.stride, enough[c]);
    }
}

double ConjugateGradients::iterate(double* remainder, double enough) const {
    const size_t size = inverse_floor_.size();
    Numbers r(remainder, remainder + size), z(size), direction(size), product(size);
    const auto bound = [&] {
        z = r;
        kernels().multiply(z.data(), size, inverse_floor_.data());
        return std::sqrt(dot(r.data(), z.data(), size));
    };
    double* x = remainder;
    std::fill_n(x, size, 0.0);

    // The recurrence drifts from the true remainder, which the next round measures.
    const double first = bound(), goal = std::max(enough / 2, 1e-14 * first);
    if (first <= enough) return first;
    double rho = 1;
    for (size_t step = 0; bound() > goal; ++step) {
        if (step == budget_) return NAN;
        z = r;
        precondition(z);
        const double next = dot(r.data(), z.data(), size), turn = next / std::exchange(rho, next);
        for (size_t i = 0; i < size; ++i) direction[i] = z[i] + turn * direction[i];
        multiply(direction, product);
        const double length = rho / dot(direction.data(), product.data(), size);
        if (!(length > 0)) break;
        for (size_t i = 0; i < size; ++i) {
            x[i] += length * direction[i];
            r[i] -= length * product[i];
        }
        worker_.progress(16 * size);
    }
    return first;
}

}  // namespace ridgeloss::detail
