#include "factor/triangle.hpp"

#include "factor/products.hpp"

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

Triangle Triangle::permuted(const Indices& which, Worker& worker) const {
    const size_t order = which.size();
    Triangle copy(order, order, worker);
    share_columns(order, 4 * order, worker, [&](Range cols) {
        for_pieces({cols.begin, order}, 64, [&](Range rows) {
            for (size_t j = cols.begin; j < cols.end; ++j) {
                for (size_t i = std::max(j, rows.begin); i < rows.end; ++i)
                    copy.at(i, j) = at(std::max(which[i], which[j]), std::min(which[i], which[j]));
            }
        });
    });
    return copy;
}

Triangle Triangle::scaled(const Numbers& factors, Worker& worker) const {
    const size_t order = factors.size();
    Triangle copy(order, order, worker);
    share_columns(order, order, worker, [&](Range cols) {
        for (size_t j = cols.begin; j < cols.end; ++j) {
            std::copy_n(column(j) + j, order - j, copy.column(j) + j);
            kernels().adjust(copy.column(j) + j, order - j, {0, nullptr, factors[j], &factors[j]});
        }
    });
    return copy;
}

Packed make_packed(Buffer& buffer, size_t depth, size_t width, bool is_single) {
    return {buffer.zeros(depth * round_up(width, strip_multiple) / (is_single ? 2 : 1)), is_single,
            depth};
}

void rank_update(const Packed& a, double sign, Triangle& lower, size_t first, Worker& worker,
                 Prefetch ahead) {
    const Range rows{0, lower.rows() - first}, cols{0, lower.order() - first};
    const Panel out = trailing(lower.panel(), first);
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

}  // namespace ridgeloss::detail
