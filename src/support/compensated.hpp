#pragma once

#include <cstddef>

namespace ridgeloss::detail {

/// A sum that keeps the rounding error of each addition (Knuth's two-sum), so that its own error
/// does not grow with the number of terms.
struct Compensated {
    double sum = 0;
    double error = 0;

    void add(double term) {
        const double next = sum + term, taken = next - sum;
        error += (sum - (next - taken)) + (term - taken);
        sum = next;
    }

    void add(Compensated other) {
        add(other.sum);
        error += other.error;
    }

    [[nodiscard]] double value() const { return sum + error; }
};

/// An array of such sums, held as pairs of doubles so that it can live in a Buffer.
inline Compensated sum_at(const double* pairs, std::size_t i) {
    return {pairs[2 * i], pairs[2 * i + 1]};
}

inline void add_at(double* pairs, std::size_t i, Compensated term) {
    Compensated total = sum_at(pairs, i);
    total.add(term);
    pairs[2 * i] = total.sum;
    pairs[2 * i + 1] = total.error;
}

}  // namespace ridgeloss::detail
