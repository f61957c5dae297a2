#include "factor/tridiagonal.hpp"

namespace ridgeloss::detail {

std::optional<Tridiagonal> Tridiagonal::of(double a, double b, const Numbers& diagonal,
                                           const Numbers& off_diagonal) {
    Tridiagonal made;
    made.scales_.resize(diagonal.size());
    made.carries_.resize(diagonal.size() + 1);
    double taken = 0, below = 0;  // C's entry under the last diagonal one, squared and as it is
    for (size_t j = 0; j < diagonal.size(); ++j) {
        const double pivot = a + b * diagonal[j] - taken, off = b * off_diagonal[j];
        if (!(pivot > 0)) return std::nullopt;
        taken = off / pivot * off;
        const double scale = made.scales_[j] = 1 / std::sqrt(pivot);
        made.carries_[j] = -std::exchange(below, off * scale) * scale;
    }
    return made;
}

void Tridiagonal::solve(Panel x, double* energies) const {
    // Several columns at a time, since each is one chain of dependent operations.
    constexpr size_t step = 8;
    for_pieces({0, x.count}, step, [&](Range own) {
        double last[step] = {}, squares[step] = {};
        double* columns[step];
        for (size_t c = 0; c < own.size(); ++c) columns[c] = column(x, own.begin + c);
        for (size_t j = 0; j < order(); ++j) {
            const double scale = scales_[j], carry = carries_[j];
            for (size_t c = 0; c < own.size(); ++c) {
                columns[c][j] = last[c] = scale * columns[c][j] + carry * last[c];
                squares[c] += last[c] * last[c];
            }
        }
        for (size_t j = order(); j-- > 0;) {
            const double scale = scales_[j], carry = carries_[j + 1];
            for (size_t c = 0; c < own.size(); ++c) {
                last[c] = columns[c][j] + carry * last[c];
                columns[c][j] = scale * last[c];
            }
        }
        for (size_t c = 0; c < own.size(); ++c) energies[own.begin + c] = std::sqrt(squares[c]);
    });
}

}  // namespace ridgeloss::detail
