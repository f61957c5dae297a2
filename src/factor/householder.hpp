#pragma once

#include <vector>

#include "support/panel.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// The Euclidean norm, without overflow or underflow.
double norm(const double* values, size_t size);

/// Turns `values` into the v of I - tau [1; v][1; v]', which moves their norm into `diagonal`, and
/// returns tau.
double make_reflection(double& diagonal, double* values, size_t size);

/// Appends zeros. Clearing gigabytes takes long enough that it has to be stoppable.
void grow(std::vector<double>& values, size_t size, Worker& worker);

/// The triangular factor R of a QR factorisation of all rows absorbed so far. The first `order`
/// columns are factored; the targets after them are only reflected, and of what is then left of
/// each, only the norm is kept.
class HouseholderFactor {
public:
    HouseholderFactor(size_t order, size_t targets, Worker& worker);
    static HouseholderFactor identity(size_t order, Worker& worker);

    /// Rows to absorb at once: enough to hide the scalar work of each reflection, while in L2.
    [[nodiscard]] size_t tile_rows() const { return cols_ <= 112 ? 512 : 256; }

    [[nodiscard]] size_t order() const { return order_; }
    /// R's entry, on or above the diagonal.
    [[nodiscard]] double at(size_t row, size_t col) const;

    /// Absorbs `rows` rows, and destroys them.
    void absorb(Panel tile, size_t rows, Worker& worker, Prefetch ahead = {});
    /// Absorbs `count` rows, which `fill(rows, tile)` writes into tiles of zeros.
    template <class Fill>
    void absorb_rows(size_t count, Worker& worker, Fill fill) {
        Buffer scratch;
        for_pieces({0, count}, tile_rows(), [&](Range rows) {
            const Panel tile = make_panel(scratch, cols_, rows.size());
            clear(tile);
            fill(rows, tile);
            absorb(tile, rows.size(), worker);
        });
    }
    /// About how many vectors that loads, for spreading a Prefetch.
    [[nodiscard]] size_t loads_to_absorb(size_t rows) const;
    void merge(const HouseholderFactor& other, Worker& worker);

    /// Of order + 1 rows: R, and then one that holds the targets' norms.
    void copy_rows(Range rows, Panel out) const;

private:
    struct Bundle;

    /// Where column `col` of the bundle that starts at row `first` is: its rows lie together.
    [[nodiscard]] size_t place(size_t first, size_t col) const;
    Bundle factor_bundle(size_t first, Panel tile, size_t rows, Prefetch& ahead);
    void reflect(const Bundle& found, Range cols, Panel tile, size_t rows, Prefetch& ahead);

    size_t order_;
    size_t cols_;
    std::vector<double> r_;
    std::vector<double> norms_;
};

}  // namespace ridgeloss::detail
