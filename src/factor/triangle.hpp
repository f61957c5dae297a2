// A lower triangle, which holds a symmetric matrix or its Cholesky factor.
#pragma once

#include "readers/dense.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// Whether this many numbers may be held in one factor or copy.
inline bool is_within_limit(size_t rows, size_t cols) {
    return cols == 0 || rows <= (size_t{1} << 30) / cols;
}

/// Column-major, with room for the kernels' whole vectors. There may be more rows than columns: the
/// extra ones are right-hand sides, which a factorisation solves for.
class Triangle {
public:
    /// Of zeros.
    Triangle(size_t order, size_t rows, Worker& worker);

    [[nodiscard]] size_t order() const { return order_; }
    [[nodiscard]] size_t rows() const { return rows_; }
    [[nodiscard]] Panel panel() { return {values_.data(), stride_, order_}; }
    [[nodiscard]] ConstPanel panel() const { return {values_.data(), stride_, order_}; }
    [[nodiscard]] double* column(size_t j) { return values_.data() + j * stride_; }
    [[nodiscard]] const double* column(size_t j) const { return values_.data() + j * stride_; }
    [[nodiscard]] double& at(size_t i, size_t j) { return column(j)[i]; }
    [[nodiscard]] double at(size_t i, size_t j) const { return column(j)[i]; }

    void merge(const Triangle& other, Worker& worker);

    /// A copy with these rows and columns, in this order.
    [[nodiscard]] Triangle permuted(const Indices& which, Worker& worker) const;
    /// A copy of the first rows and columns, each times its factor.
    [[nodiscard]] Triangle scaled(const Numbers& factors, Worker& worker) const;

private:
    size_t order_;
    size_t rows_;
    size_t stride_;
    Buffer values_;
};

/// The columns from `first` on, each from that row down.
template <class T>
PanelOf<T> trailing(PanelOf<T> lower, size_t first) {
    return from(select(lower, {first, lower.count}), first);
}

/// Adds sign * A'A to the columns from `first` on, where column 0 of A stands for `first`.
void rank_update(const Packed& a, double sign, Triangle& lower, size_t first, Worker& worker,
                 Prefetch ahead = {});

/// Room to pack a matrix. It starts as zeros, so that its padding is never a slow subnormal.
Packed make_packed(Buffer& buffer, size_t depth, size_t width, bool is_single);

/// Columns that a thread packs or updates at once. Their strips stay in L2.
constexpr size_t packed_block = 4 * strip_multiple;

}  // namespace ridgeloss::detail
