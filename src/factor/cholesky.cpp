// Blocked, right-looking Cholesky factorisation, as in LAPACK's dpotrf. For each block of columns,
//
//     L11 L11' = A11,    L21 = A21 L11^-T,    A22 <- A22 - L21 L21'.
#include "factor/cholesky.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t panel_width = 2 * strip_multiple;

struct Skipping {
    double least_pivot;
    Indices columns{};
};

/// One block of columns.
class Step {
public:
    /// `multipliers` gets the negated rows of L11, as its columns.
    Step(Triangle& lower, Range cols, Panel multipliers)
        : lower_(lower), cols_(cols), multipliers_(multipliers) {}

    bool factor_diagonal(Skipping* skipping) {
        for (size_t j = cols_.begin; j < cols_.end; ++j) {
            double* row = column(multipliers_, j - cols_.begin);
            for (size_t k = cols_.begin; k < j; ++k) row[k - cols_.begin] = -lower_.at(j, k);
            eliminate({j, j + 1}, {j, cols_.end}, cols_.begin);
            const double pivot = lower_.at(j, j);
            const bool is_skipped = skipping && pivot <= skipping->least_pivot;
            if (!is_skipped && !(pivot > 0)) return false;
            const double scale = scales_[j - cols_.begin] = is_skipped ? 0 : 1 / std::sqrt(pivot);
            kernels().scale(lower_.column(j) + j, cols_.end - j, scale);
            if (is_skipped) lower_.at(j, j) = 1, skipping->columns.push_back(j);
        }
        return true;
    }

    void solve_below(Range rows) const {
        for_pieces(cols_, combine_models, [&](Range group) {
            eliminate(group, rows, cols_.begin);
            for (size_t j = group.begin; j < group.end; ++j) {
                eliminate({j, j + 1}, rows, group.begin);
                kernels().scale(lower_.column(j) + rows.begin, rows.size(),
                                scales_[j - cols_.begin]);
            }
        });
    }

private:
    /// Subtracts from some rows of `group` their part in the columns from `first` up to it.
    void eliminate(Range group, Range rows, size_t first) const {
        const Panel below = from(lower_.panel(), rows.begin);
        const Panel factors =
            select(multipliers_, {group.begin - cols_.begin, group.end - cols_.begin});
        add_product(as_const(select(below, {first, group.begin})), rows.size(),
                    as_const(from(factors, first - cols_.begin)), select(below, group));
    }

    Triangle& lower_;
    Range cols_;
    Panel multipliers_;
    double scales_[panel_width];  // 1 / L11's diagonal
};

bool factor(Triangle& lower, Skipping* skipping, Worker& worker) {
    const size_t order = lower.order(), widest = std::min(panel_width, order);
    Buffer multiplier_copy, packed_copy;
    const Panel multipliers = make_panel(multiplier_copy, widest, widest);
    const Packed packed =
        make_packed(packed_copy, order > panel_width ? panel_width : 0, lower.rows(), false);

    for (size_t first = 0; first < order; first += panel_width) {
        const Range cols{first, std::min(first + panel_width, order)}, rest{cols.end, lower.rows()};
        Step step(lower, cols, multipliers);
        if (!step.factor_diagonal(skipping)) return false;
        const size_t work_per_row = cols.size() * cols.size() / 4;
        const auto solve_rows = [&](size_t block, Worker& helper) {
            const Range rows = rest.piece(block, packed_block);
            step.solve_below(rows);
            helper.progress(rows.size() * work_per_row);
            if (cols.end == order) return;
            const Panel solved = from(select(lower.panel(), cols), rows.begin);
            kernels().pack(as_slice(as_const(solved), rows.size()),
                           {true, rows.begin - rest.begin, {}, {}}, packed);
        };
        for_blocks({divide_up(rest.size(), packed_block), rest.size() * work_per_row}, worker,
                   solve_rows);
        if (cols.end < order) rank_update(packed, -1, lower, cols.end, worker);
    }
    return true;
}

}  // namespace

bool cholesky(Triangle& lower, Worker& worker) { return factor(lower, nullptr, worker); }

std::optional<Indices> semidefinite_cholesky(Triangle& lower, double least_pivot, Worker& worker) {
    Skipping skipping{least_pivot};
    return factor(lower, &skipping, worker) ? std::optional(std::move(skipping.columns))
                                            : std::nullopt;
}

}  // namespace ridgeloss::detail
