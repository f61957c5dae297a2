// Sums and updates of single vectors. The compiler vectorises the plain loops.
#pragma once

#include <limits>

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

RIDGELOSS_FLATTEN double sum_of_weights(const double* weights, size_t size) {
    Vec total[4] = {}, least[4] = {};
    sweep<4>(size, [&](size_t at, auto mask, size_t way) {
        const Vec weight = load(weights + at, mask);
        total[way] = total[way] + weight;
        least[way] = min(least[way], weight);
    });
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    return sum(least) < 0 ? nan : sum(total);
}

RIDGELOSS_FLATTEN double sum_of_squares(const double* values, size_t size) {
    Vec total[4] = {};
    sweep<4>(size, [&](size_t at, auto mask, size_t way) {
        const Vec x = load(values + at, mask);
        total[way] = fma(x, x, total[way]);
    });
    return sum(total);
}

RIDGELOSS_FLATTEN double largest(const double* values, size_t size) {
    Vec negated[2] = {};
    sweep<2>(size, [&](size_t at, auto mask, size_t way) {
        negated[way] = min(negated[way], -abs(load(values + at, mask)));
    });
    double found[lanes], most = 0;
    store(found, -min(negated[0], negated[1]));
    for (const double value : found) most = value > most ? value : most;
    return most;
}

void adjust(double* __restrict values, size_t size, const ColumnChange& change) {
    const auto [shift, lows, factor, roots] = change;
    for (size_t i = 0; i < size; ++i) {
        const double shifted = lows ? (values[i] - shift) + lows[i] : values[i] - shift;
        values[i] = roots ? shifted * factor * roots[i] : shifted * factor;
    }
}

void scale(double* values, size_t size, double factor) {
    for (size_t i = 0; i < size; ++i) values[i] *= factor;
}

void multiply(double* values, size_t size, const double* factors) {
    for (size_t i = 0; i < size; ++i) values[i] *= factors[i];
}

void add(double* values, size_t size, const double* terms) {
    for (size_t i = 0; i < size; ++i) values[i] += terms[i];
}

void add_doubled(double* __restrict values, size_t size, const double* terms, size_t low) {
    const auto add_at = [&](size_t i, size_t j) {
        const Doubled sum = Doubled{values[i], values[j]} + Doubled{terms[i], terms[j]};
        values[i] = sum.high;
        values[j] = sum.low;
    };
    if (low == 1) {  // the same, but vectorised across the runs
        for (size_t i = 0; i < size; i += 2) add_at(i, i + 1);
        return;
    }
    for (size_t run = 0; run < size; run += 2 * low) {
        for (size_t i = run; i < run + low; ++i) add_at(i, low + i);
    }
}

RIDGELOSS_FLATTEN void add_terms(const Panel& totals, size_t size, const Terms& terms) {
    double* const out = totals.data;
    const double *values = terms.values.data, *factors = terms.factors;
    const size_t out_low = totals.low, low = terms.values.low;
    const Vec unit = splat(terms.unit), scale = splat(terms.scale);
    sweep<1>(size, [&](size_t at, auto mask, size_t) {
        const DoubledVec value{unit * load(values + at, mask),
                               low > 0 ? unit * load(values + at + low, mask) : Vec{}};
        DoubledVec total = load_number<Precision::doubled>(out + at, out_low);
        add_product(total, factors ? scale * load(factors + at, mask) : scale, value);
        store_number(out + at, out_low, normalised(total));
    });
}

}  // namespace
}  // namespace ridgeloss::detail
