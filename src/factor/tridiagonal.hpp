// A positive definite tridiagonal matrix, as C C' for a lower bidiagonal C. A product with C^-1 is
// a recurrence of one term, so a solve or a quadratic form takes a few operations for each entry.
#pragma once

#include <optional>

#include "support/numbers.hpp"
#include "support/panel.hpp"

namespace ridgeloss::detail {

class Tridiagonal {
public:
    /// Of a I + b T. Absent unless that is positive definite.
    static std::optional<Tridiagonal> of(double a, double b, const Numbers& diagonal,
                                         const Numbers& off_diagonal);

    [[nodiscard]] size_t order() const { return scales_.size(); }
    /// Of C^-1.
    [[nodiscard]] Recurrence recurrence() const { return {scales_.data(), carries_.data()}; }

    /// x <- (C C')^-1 x. `energies` gets |C^-1 x| for each column.
    void solve(Panel x, double* energies) const;

private:
    Numbers scales_, carries_;
};

}  // namespace ridgeloss::detail
