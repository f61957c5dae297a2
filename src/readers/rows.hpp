// The rows of sqrt(s) [1 X y], of one or more parts one below the other, as dense tiles to factor.
#pragma once

#include <variant>
#include <vector>

#include "readers/centring.hpp"
#include "readers/matrix.hpp"
#include "readers/sparse.hpp"
#include "readers/table.hpp"

namespace ridgeloss::detail {

/// What a tile's rows are multiplied by. They differ in compressed rows, which hold their weights.
struct RowFactors {
    const double* roots;  ///< of X and y: the square roots of the weights
    const double* ones;   ///< the intercept's column
};

class Rows {
public:
    /// All numbers are multiplied by `root_scale`, a power of two.
    Rows(const Data* parts, size_t count, double root_scale, Worker& worker);

    /// The norm of what earlier factorisations have left in each column. Empty if there were none.
    Numbers inherited_noise;

    [[nodiscard]] size_t size() const { return starts_.back(); }
    [[nodiscard]] size_t features() const { return features_; }
    [[nodiscard]] size_t targets() const { return parts_->y ? parts_->y->cols : 0; }
    /// The columns of [X y].
    [[nodiscard]] size_t columns() const { return features() + targets(); }

    /// Adds the weights of the rows that are not compressed to `weight`, as NaN if one is negative.
    RowFactors read_factors(Range rows, Buffer& scratch, Doubled* weight = nullptr) const;

    /// Writes some columns of [X y], adjusted by arrays that span all columns. `out` needs
    /// max_lanes of room beyond the rows, as make_tile gives.
    void read(Range rows, Range columns, RowFactors factors, Adjustment adjustment,
              Panel out) const;

    /// X, if it is one part whose numbers need only an Adjustment and their roots.
    [[nodiscard]] const Dense* plain_x() const;

    /// For the rows after `rows`, spread over this many steps.
    [[nodiscard]] Prefetch fetch_after(Range rows, size_t steps) const;

    [[nodiscard]] size_t part_count() const { return readers_.size(); }
    [[nodiscard]] const Data& part(size_t index) const { return parts_[index]; }
    [[nodiscard]] size_t first_row_of(size_t part) const { return starts_[part]; }
    /// Whether every part is, and none is compressed.
    [[nodiscard]] bool is_sparse() const;
    /// The numbers that X stores.
    [[nodiscard]] size_t stored() const;
    /// Whether X may have numbers that a double does not hold.
    [[nodiscard]] bool has_remainders() const { return x_exact_below_ < HUGE_VAL; }
    /// The same of some columns, which `tile` holds as by read_unweighted.
    [[nodiscard]] bool has_remainders(Range columns, ConstPanel tile, size_t rows) const;
    [[nodiscard]] const SparseRows& sparse_reader(size_t part) const {
        return std::get<SparseRows>(readers_[part]);
    }
    [[nodiscard]] double root_scale() const { return root_scale_; }

    /// Some columns as they are stored: without weights, and rounded to doubles.
    void read_unweighted(Range rows, Range columns, Panel out) const;

    /// Calls `visit(part, its own rows, their place in the tile)`.
    template <class Visit>
    void for_parts(Range rows, Visit visit) const {
        const auto next = std::upper_bound(starts_.begin(), starts_.end(), rows.begin);
        for (auto part = static_cast<size_t>(next - starts_.begin()) - 1; starts_[part] < rows.end;
             ++part) {
            const size_t start = starts_[part], begin = std::max(rows.begin, start);
            const Range own{begin - start, std::min(rows.end, starts_[part + 1]) - start};
            if (own.size() > 0) visit(part, own, begin - rows.begin);
        }
    }

private:
    void copy_part(size_t part, Range rows, Range columns, Panel out, Part which) const;

    const Data* parts_;
    size_t features_;
    double root_scale_;
    double x_exact_below_ = HUGE_VAL, y_exact_below_ = HUGE_VAL;
    std::vector<std::variant<Dense, Table, SparseRows>> readers_;
    std::vector<size_t> starts_{0};
    std::vector<std::optional<Centring>> centrings_;  // empty if no part is compressed
};

/// A part that starts in mid-tile writes whole vectors from there, so it needs room to overshoot.
inline Panel make_tile(Buffer& buffer, size_t count, size_t rows) {
    return make_panel(buffer, count, rows + max_lanes);
}

}  // namespace ridgeloss::detail
