#pragma once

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

}  // namespace ridgeloss::detail
