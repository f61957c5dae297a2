#include "factor/triangle.hpp"

#include <cmath>

namespace ridgeloss::detail {

Triangle::Triangle(size_t order, size_t rows, Worker& worker)
    : order_(order), rows_(rows), stride_(padded(round_up(rows, 2 * max_lanes))) {
    const size_t count = round_up(order, max_lanes), size = count * stride_;
    double* values = values_.reserve(size);
    constexpr size_t step = size_t{1} << 18;
    for_blocks({divide_up(size, step), 2 * size}, worker, [&](size_t block, Worker& helper) {
        const Range piece = Range{0, size}.piece(block, step);
        std::fill_n(values + piece.begin, piece.size(), 0.0);
        helper.progress(2 * piece.size());
    });
}

void Triangle::merge(const Triangle& other, Worker& /*worker*/) {
    for (size_t j = 0; j < order_; ++j)
        kernels().add(column(j) + j, rows_ - j, other.column(j) + j);
}

Packed make_packed(Buffer& buffer, size_t depth, size_t width, bool is_single) {
    return {buffer.zeros(depth * round_up(width, strip_multiple) / (is_single ? 2 : 1)), is_single,
            depth};
}

void rank_update(const Packed& a, double sign, Triangle& lower, size_t first, Worker& worker,
                 Prefetch ahead) {
    const Range rows{0, lower.rows() - first}, cols{0, lower.order() - first};
    const Panel out = from(select(lower.panel(), {first, lower.order()}), first);
    const size_t down = divide_up(rows.end, packed_block),
                 across = divide_up(cols.end, packed_block);
    const size_t work = a.depth * rows.end * cols.end / 8;
    for_blocks({down * across, work}, worker, [&](size_t block, Worker& helper) {
        // By rows, so that a thread's next block mostly has the strips that it holds already.
        const Range own_rows = rows.piece(down - 1 - block / across, packed_block);
        const Range own_cols = cols.piece(block % across, packed_block);
        if (own_cols.begin > own_rows.begin) return;
        Prefetch none{};
        kernels().rank_update(a, {own_rows.begin, own_rows.end, own_cols.begin, own_cols.end}, sign,
                              out, &helper == &worker ? ahead : none);
        helper.progress(a.depth * own_rows.size() * own_cols.size() / 4);
    });
}

/// Adds to some rows of `cols` the columns from `first` up to them, times their multipliers.
void Triangle::eliminate(Range cols, Range rows, ConstPanel multipliers, size_t first) {
    if (first == cols.begin) return;
    Prefetch none{};
    kernels().plain.combine(below(rows.begin, rows.end, {first, cols.begin}), multipliers,
                            {from(select(panel(), cols), rows.begin), Write::add}, none);
}

/// Also writes the negated rows of L as the columns of `multipliers`.
bool Triangle::factor_diagonal(Range cols, Panel multipliers) {
    for (size_t j = cols.begin; j < cols.end; ++j) {
        const Panel own = select(multipliers, {j - cols.begin, j - cols.begin + 1});
        for (size_t k = cols.begin; k < j; ++k) own.data[k - cols.begin] = -at(j, k);
        eliminate({j, j + 1}, {j, cols.end}, as_const(own), cols.begin);
        const double pivot = at(j, j);
        if (!(pivot > 0)) return false;
        kernels().scale(column(j) + j, cols.end - j, 1 / std::sqrt(pivot));
    }
    return true;
}

bool Triangle::factor(Worker& worker) {
    constexpr size_t depth = 2 * strip_multiple;
    Buffer multiplier_copy, packed_copy;
    const size_t widest = std::min(depth, order_);
    const Panel multipliers = make_panel(multiplier_copy, widest, widest);
    const Packed packed = make_packed(packed_copy, order_ > depth ? depth : 0, rows_, false);

    for (size_t first = 0; first < order_; first += depth) {
        const Range cols{first, std::min(first + depth, order_)}, rest{cols.end, rows_};
        if (!factor_diagonal(cols, multipliers)) return false;
        const auto solve_rows = [&](size_t block, Worker& helper) {
            const Range rows = rest.piece(block, packed_block);
            for_pieces(cols, combine_models, [&](Range group) {
                const Range own{group.begin - first, group.end - first};
                eliminate(group, rows, as_const(select(multipliers, own)), first);
                for (size_t j = group.begin; j < group.end; ++j) {
                    const Panel one =
                        from(select(multipliers, {j - first, j - first + 1}), own.begin);
                    eliminate({j, j + 1}, rows, as_const(one), group.begin);
                    kernels().scale(column(j) + rows.begin, rows.size(), 1 / at(j, j));
                }
            });
            if (cols.end < order_) {
                kernels().pack(below(rows.begin, rows.end, cols),
                               {true, rows.begin - rest.begin, {}, {}}, packed);
            }
            helper.progress(rows.size() * depth * depth / 4);
        };
        for_blocks(
            {divide_up(rest.size(), packed_block), rest.size() * cols.size() * cols.size() / 4},
            worker, solve_rows);
        if (cols.end < order_) rank_update(packed, -1, *this, cols.end, worker);
    }
    return true;
}

// Both solves take a few columns of L at a time: a small triangle, and a product with the rest.
constexpr size_t solve_step = max_lanes;

void Triangle::solve_lower(Panel columns) const {
    Buffer scratch;
    const Panel negated{scratch.reserve(columns.count * solve_step), solve_step, columns.count};
    Prefetch none{};
    for_pieces({0, order_}, solve_step, [&](Range cols) {
        for (size_t j = cols.begin; j < cols.end; ++j) {
            const double* l = column(j);
            const double inverse = 1 / l[j];
            for (size_t c = 0; c < columns.count; ++c) {
                double* x = columns.data + c * columns.stride;
                const double value = x[j] *= inverse;
                negated.data[c * solve_step + j - cols.begin] = -value;
                for (size_t i = j + 1; i < cols.end; ++i) x[i] -= l[i] * value;
            }
        }
        if (cols.end == order_) return;
        kernels().plain.combine(below(cols.end, order_, cols), as_const(negated),
                                {from(columns, cols.end), Write::add}, none);
    });
}

void Triangle::solve_upper(Panel columns) const {
    Buffer scratch;
    const Panel known{scratch.zeros(columns.count * solve_step), solve_step, columns.count};
    Prefetch none{};
    for (size_t piece = divide_up(order_, solve_step); piece-- > 0;) {
        const Range cols = Range{0, order_}.piece(piece, solve_step);
        if (cols.end < order_) {
            kernels().plain.dots(below(cols.end, order_, cols), as_const(from(columns, cols.end)),
                                 {known, Write::replace}, none);
        }
        for (size_t j = cols.end; j-- > cols.begin;) {
            const double* l = column(j);
            const double inverse = 1 / l[j];
            for (size_t c = 0; c < columns.count; ++c) {
                double* x = columns.data + c * columns.stride;
                double value = x[j] - known.data[c * solve_step + j - cols.begin];
                for (size_t i = j + 1; i < cols.end; ++i) value -= l[i] * x[i];
                x[j] = value * inverse;
            }
        }
    }
}

void Triangle::estimate_inverse_norms(ConstPanel scales, double* norms) const {
    // Power iteration, from a fixed start that no data is likely to be orthogonal to.
    const Kernels& kernel = kernels();
    Buffer scratch;
    const Panel v = make_panel(scratch, scales.count, order_);
    clear(v);
    const auto each = [&](auto use) {
        for (size_t c = 0; c < v.count; ++c)
            use(v.data + c * v.stride, scales.data + c * scales.stride, norms[c]);
    };
    each([&](double* values, const double*, double& norm) {
        std::uint64_t state = 1;
        for (size_t i = 0; i < order_; ++i) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            values[i] =
                (state >> 63 ? 1 : -1) * (1 + static_cast<double>(state >> 40 & 1023) / 1024);
        }
        norm = std::sqrt(kernel.sum_of_squares(values, order_));
    });
    for (int round = 0; round < 3; ++round) {
        each([&](double* values, const double* t, double& norm) {
            kernel.scale(values, order_, norm == 0 ? 0 : std::isinf(norm) ? NAN : 1 / norm);
            kernel.multiply(values, order_, t);
        });
        solve_lower(v);
        solve_upper(v);
        each([&](double* values, const double* t, double& norm) {
            kernel.multiply(values, order_, t);
            norm = std::sqrt(kernel.sum_of_squares(values, order_));
        });
    }
    each([](double*, const double*, double& norm) { norm *= 1.5; });
}

}  // namespace ridgeloss::detail
