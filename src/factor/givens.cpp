// Rotation j, with c = R_jj / r and s = x_j / r for r = sqrt(R_jj^2 + x_j^2), makes x_j zero:
//
//     R_jk <- c R_jk + s x_k,    x_k <- c x_k - s R_jk.
//
// The factor is column-major, so the rotations are stored, and a few columns at a time take all
// that came before. Memory is then read in order, and the row stays in registers.
#include "factor/givens.hpp"

#include <algorithm>
#include <cmath>

#include "support/numbers.hpp"

namespace ridgeloss::detail {
namespace {

using std::size_t;

struct Rotation {
    double cosine, sine;

    void apply(double& kept, double& arriving) const {
        const double old = kept;
        kept = cosine * old + sine * arriving;
        arriving = cosine * arriving - sine * old;
    }
};

/// The rotation that moves all of `arriving` into `kept`, which it updates.
inline Rotation eliminate(double& kept, double arriving) {
    if (arriving == 0) return {1, 0};
    double old = kept, scale = std::max(std::abs(old), std::abs(arriving));
    if (is_safe(scale)) {
        scale = 1;
    } else {  // the squares would leave the range of double
        old /= scale;
        arriving /= scale;
    }
    const double norm = std::sqrt(old * old + arriving * arriving);
    kept = norm * scale;
    return {old / norm, arriving / norm};
}

class Sweep {
public:
    Sweep(const Upper& factor, const double* row, double* scratch)
        : factor_(factor), row_(row), cosines_(scratch), sines_(scratch + factor.order) {}

    /// Columns of the triangle, from `first` on.
    template <size_t Width>
    void triangle_columns(size_t first) const {
        double x[Width];
        catch_up(first, first, x);
        for (size_t c = 0, j = first; c < Width; ++c, ++j) {
            const Rotation rotation = eliminate(factor_.column(j)[j], x[c]);
            cosines_[j] = rotation.cosine;
            sines_[j] = rotation.sine;
            for (size_t d = c + 1; d < Width; ++d)
                rotation.apply(factor_.column(first + d)[j], x[d]);
        }
    }

    void target_column(size_t j) const {
        double residual[1];
        catch_up(j, factor_.order, residual);
        eliminate(factor_.column(j)[factor_.order], residual[0]);
    }

private:
    /// Applies `count` rotations to the columns from `first` on. `x` gets what is left of the row.
    template <size_t Width>
    void catch_up(size_t first, size_t count, double (&x)[Width]) const {
        std::copy_n(row_ + first, Width, x);
        double* const columns = factor_.column(first);
        for (size_t i = 0; i < count; ++i) {
            const Rotation rotation{cosines_[i], sines_[i]};
            double kept[Width];  // all loads come before all stores, so that they can be vectors
            for (size_t c = 0; c < Width; ++c) kept[c] = columns[c * factor_.stride + i];
            for (size_t c = 0; c < Width; ++c) rotation.apply(kept[c], x[c]);
            for (size_t c = 0; c < Width; ++c) columns[c * factor_.stride + i] = kept[c];
        }
    }

    Upper factor_;
    const double* row_;
    double* cosines_;
    double* sines_;
};

}  // namespace

void rotate_in(const Upper& factor, const double* row, double* scratch) {
    // A column's rotations wait for each other. This many columns fill that time.
    constexpr size_t width = 4;
    const Sweep sweep(factor, row, scratch);
    size_t j = 0;
    for (; j < factor.order % width; ++j) sweep.triangle_columns<1>(j);  // the shortest ones
    for (; j < factor.order; j += width) sweep.triangle_columns<width>(j);
    for (; j < factor.order + factor.targets; ++j) sweep.target_column(j);
}

}  // namespace ridgeloss::detail
