// The diagonal blocks of sign * Z T^-1 Z' + identity * I, for a tile of groups, and solves with
// them.
//
// A tile has `width` groups of `depth` rows, and row p of group q is at p * width + q. Small groups
// are many abreast, one in each lane. A large one is alone, and takes the blocked Cholesky method.
#pragma once

#include <optional>

#include "factor/triangle.hpp"
#include "factor/tridiagonal.hpp"

namespace ridgeloss::detail {

/// Groups of up to this many rows are abreast.
constexpr size_t most_abreast_depth = 20;

class DiagonalBlocks {
public:
    /// Z has the coordinates of T, and then further ones, in which T is a multiple of I. `identity`
    /// has a number for each row.
    DiagonalBlocks(ConstPanel z, size_t width, size_t depth, double sign, const double* identity);

    /// `further` is the inverse root of that multiple.
    void factor(const Tridiagonal& t, double further, Worker& worker);

    /// For each row: the diagonal of Z T^-1 Z', and about that of the block's inverse, which is
    /// infinite if the block is not positive definite.
    [[nodiscard]] const double* diagonal() const { return diagonal_.data(); }
    [[nodiscard]] const double* inverses() const { return inverses_.data(); }

    void solve(Panel v) const;

private:
    void factor_abreast();
    void complete_inverses();
    void factor_alone(Worker& worker);
    /// Of L D L' with a unit L: its entry below the diagonal, and 1 / D on it, in all groups.
    [[nodiscard]] double* entry(size_t p, size_t q) {
        return &entries_[(p * (p + 1) / 2 + q) * padded(width_)];
    }
    [[nodiscard]] const double* entry(size_t p, size_t q) const {
        return &entries_[(p * (p + 1) / 2 + q) * padded(width_)];
    }

    ConstPanel z_;
    size_t width_, depth_;
    double sign_;
    const double* identity_;
    Buffer whitened_copy_, packed_copy_;
    Panel whitened_{};  // Z C^-T, for T = C C'
    Numbers scales_, carries_, diagonal_, inverses_, entries_;
    std::optional<Triangle> lower_;
};

}  // namespace ridgeloss::detail
