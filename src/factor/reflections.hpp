// A product of Householder reflections, Q = H_0 H_1 ..., with H = I - tau v v'. A block of them is
// I + V T V' for an upper triangle T (the compact WY form of Schreiber and Van Loan, 1989), so Q is
// applied by matrix products.
#pragma once

#include "factor/triangle.hpp"

namespace ridgeloss::detail {

/// Its v has a number for each row, and is zero above `first`.
struct Reflection {
    const double* v;
    double tau;
    size_t first = 0;
};

class Reflections {
public:
    explicit Reflections(size_t rows) : rows_(rows) {}

    /// No reflection may begin above an earlier one.
    void append(const Reflection& reflection);

    /// x <- Q x, and x <- Q' x, on the calling thread. x is zero from row `end` on.
    void apply(Panel x, size_t end = SIZE_MAX) const;
    void apply_transposed(Panel x) const;
    /// a <- Q' a Q, for a symmetric matrix.
    void transform(Triangle& a, Worker& worker) const;

private:
    static constexpr size_t width = 32;

    struct Block {
        size_t first;  // row
        size_t count = 0;
        Numbers v, t, transposed_t;
    };
    [[nodiscard]] ConstPanel vectors_of(const Block& block) const {
        return {block.v.data(), padded(rows_ - block.first), block.count};
    }
    void apply(const Block& block, const Numbers& t, Panel x) const;

    size_t rows_;
    std::vector<Block> blocks_;
};

/// Applies reflections to both sides of a symmetric matrix, as in LAPACK's dlatrd:
///
///     H A H = A + v w' + w v',    w = -tau A v + (tau^2 v' A v / 2) v.
///
/// The updates wait until there are enough for a matrix product.
class TwoSided {
public:
    TwoSided(Triangle& a, Worker& worker);

    /// The rows and columns above its first may be left out of date.
    void apply(const Reflection& reflection);
    /// Writes column j as it is now, from the last multiple of max_lanes on. Above j it is garbage.
    void read_column(size_t j, double* out) const;
    /// Brings the matrix up to date, from row and column `first` on.
    void flush(size_t first);

private:
    static constexpr size_t most_waiting = 32;

    void multiply(const double* v, size_t first, double* out);
    [[nodiscard]] ConstPanel waiting(size_t first) const {
        return from(select(pairs_.panel(), {0, 2 * count_}), first);
    }

    Triangle& a_;
    Worker& worker_;
    OwnedPanel pairs_;   // v, w, v, w, ...
    OwnedPanel shares_;  // of a product, one for each block of columns
    size_t count_ = 0;
};

}  // namespace ridgeloss::detail
