// Rotation j, with c = R_jj / r and s = x_j / r for r = sqrt(R_jj^2 + x_j^2), makes x_j zero:
//
//     R_jk <- c R_jk + s x_k = R_jk + s (x_k - tau R_jk),    x_k <- c x_k - s R_jk,
//
// where tau = s / (1 + c) (Rutishauser's form). In a long stream each row changes R by little, and
// adding that change with Kahan's compensation keeps the error from growing with the number of
// rows.
//
// The factor is column-major, so the rotations are stored, and a few columns at a time take all
// that came before. Memory is then read in order, and the row stays in registers.
#include "factor/givens.hpp"

#include <algorithm>
#include <limits>

#include "support/numbers.hpp"

namespace ridgeloss::detail {
namespace {

using std::size_t;

inline void add_compensated(double& value, double& low, double change) {
    const double term = change + low, sum = value + term;
    low = term - (sum - value);
    value = sum;
}

struct Rotation {
    double cosine, sine, tau;

    void apply(double& kept, double& low, double& arriving) const {
        const double old = kept;
        add_compensated(kept, low, sine * (arriving - tau * old));
        arriving = cosine * arriving - sine * old;
    }
};

/// The rotation that moves all of `arriving` into `kept`, which it updates.
inline Rotation eliminate(double& kept, double& low, double arriving) {
    if (arriving == 0) return {1, 0, 0};
    double a = kept, b = arriving;
    if (const double size = std::max(std::abs(a), std::abs(b)); !is_safe(size))
        a /= size, b /= size;
    const double norm = std::copysign(std::sqrt(a * a + b * b), a), tau = b / (norm + a);
    add_compensated(kept, low, tau * arriving);
    return {a / norm, b / norm, tau};
}

template <bool HasLows>
class Sweep {
public:
    Sweep(const Upper& factor, const double* row, double* scratch)
        : factor_(factor), row_(row), rotations_(scratch) {}

    void run() {
        // A column's rotations wait for each other. This many columns fill that time.
        constexpr size_t width = 4;
        size_t j = 0;
        for (; j < factor_.order % width; ++j) triangle_columns<1>(j);  // the shortest ones
        for (; j < factor_.order; j += width) triangle_columns<width>(j);
        for (; j < factor_.order + factor_.targets; ++j) {
            double residual[1];
            catch_up(j, factor_.order, residual);
            eliminate(factor_.column(j)[factor_.order], low(factor_.order, j), residual[0]);
        }
    }

private:
    double& low(size_t i, size_t j) {
        return HasLows ? factor_.lows[j * factor_.stride + i] : (discarded_ = 0);
    }

    /// Columns of the triangle, from `first` on.
    template <size_t Width>
    void triangle_columns(size_t first) {
        double x[Width];
        catch_up(first, first, x);
        for (size_t c = 0, j = first; c < Width; ++c, ++j) {
            const Rotation rotation = eliminate(factor_.column(j)[j], low(j, j), x[c]);
            double* stored = rotations_ + 3 * j;
            stored[0] = rotation.cosine, stored[1] = rotation.sine, stored[2] = rotation.tau;
            for (size_t d = c + 1; d < Width; ++d)
                rotation.apply(factor_.column(first + d)[j], low(j, first + d), x[d]);
        }
    }

    /// Applies `count` rotations to the columns from `first` on. `x` gets what is left of the row.
    template <size_t Width>
    void catch_up(size_t first, size_t count, double (&x)[Width]) const {
        std::copy_n(row_ + first, Width, x);
        const size_t stride = factor_.stride;
        double *const columns = factor_.column(first), *const lows =
                                                           HasLows ? factor_.lows + first * stride
                                                                   : nullptr;
        for (size_t i = 0; i < count; ++i) {
            const Rotation rotation{rotations_[3 * i], rotations_[3 * i + 1],
                                    rotations_[3 * i + 2]};
            double kept[Width],
                low[Width] = {};  // all loads come before all stores, so that they can be vectors
            for (size_t c = 0; c < Width; ++c) kept[c] = columns[c * stride + i];
            for (size_t c = 0; HasLows && c < Width; ++c) low[c] = lows[c * stride + i];
            for (size_t c = 0; c < Width; ++c) rotation.apply(kept[c], low[c], x[c]);
            for (size_t c = 0; c < Width; ++c) columns[c * stride + i] = kept[c];
            for (size_t c = 0; HasLows && c < Width; ++c) lows[c * stride + i] = low[c];
        }
    }

    Upper factor_;
    const double* row_;
    double* rotations_;
    double discarded_ = 0;
};

}  // namespace

void rotate_in(const Upper& factor, const double* row, double* scratch) {
    factor.lows ? Sweep<true>(factor, row, scratch).run()
                : Sweep<false>(factor, row, scratch).run();
}

void scale_squares(const Upper& factor, double by) {
    // Near 1 the change is R (root - 1). Further off, too few rows count for their errors to add
    // up.
    const double root = std::sqrt(by), kept = by > 0.5 ? 1 : root,
                 change = by > 0.5 ? (by - 1) / (1 + root) : 0;
    const auto flushed = [](double value) {
        return std::abs(value) < std::numeric_limits<double>::min() ? 0 : value;
    };
    for (size_t j = 0; j < factor.order + factor.targets; ++j) {
        double *values = factor.column(j), *lows = factor.lows + j * factor.stride;
        for (size_t i = 0; i <= std::min(j, factor.order); ++i) {
            double value = values[i] * kept, low = lows[i] * root;
            add_compensated(value, low, value * change);
            values[i] = flushed(value);
            lows[i] = flushed(low);
        }
    }
}

}  // namespace ridgeloss::detail
