#include "factor/reflections.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

/// Where the kernels' vectors are aligned.
constexpr size_t aligned(size_t row) { return row / max_lanes * max_lanes; }

constexpr size_t most_shares = 8;

}  // namespace

void Reflections::append(const Reflection& reflection) {
    if (blocks_.empty() || blocks_.back().count == width)
        blocks_.push_back(
            {aligned(reflection.first), 0, {}, Numbers(width * width), Numbers(width * width)});
    Block& block = blocks_.back();
    const size_t j = block.count, rows = rows_ - block.first;
    const double* v = reflection.v + block.first;

    // T's new column is -tau [T V' v; 1].
    double products[width] = {}, *t = &block.t[j * width];
    add_dots(vectors_of(block), rows, {v, 0, 1}, {products, 0, 1});
    add_product({block.t.data(), width, j}, j, {products, 0, 1}, {t, 0, 1});
    t[j] = 1;
    for (size_t i = 0; i <= j; ++i) block.transposed_t[i * width + j] = t[i] *= -reflection.tau;

    block.v.resize(++block.count * padded(rows));
    std::copy_n(v, rows, &block.v[j * padded(rows)]);
}

void Reflections::apply(const Block& block, const Numbers& t, Panel x) const {
    const ConstPanel v = vectors_of(block);
    const size_t rows = rows_ - block.first;
    constexpr size_t step = 4 * combine_models;  // they stay in L2 between the two products
    for_pieces({0, x.count}, step, [&](Range own) {
        alignas(64) double storage[2 * step * width];
        const Panel both{storage, width, 2 * own.size()},
            columns = from(select(x, own), block.first);
        const Panel products = select(both, {0, own.size()}),
                    updates = select(both, {own.size(), both.count});
        clear(both);
        add_dots(v, rows, as_const(columns), products);
        add_product({t.data(), width, v.count}, v.count, as_const(products), updates);
        add_product(v, rows, as_const(updates), columns);
    });
}

void Reflections::apply(Panel x, size_t end) const {
    for (size_t b = blocks_.size(); b-- > 0;) {
        if (blocks_[b].first < end) apply(blocks_[b], blocks_[b].t, x);
    }
}

void Reflections::apply_transposed(Panel x) const {
    for (const Block& block : blocks_) apply(block, block.transposed_t, x);
}

void Reflections::transform(Triangle& a, Worker& worker) const {
    if (blocks_.empty()) return;
    TwoSided sides(a, worker);
    Numbers v(rows_);
    for (const Block& block : blocks_) {
        for (size_t j = 0; j < block.count; ++j) {
            std::fill_n(v.data(), block.first, 0.0);
            std::copy_n(column(vectors_of(block), j), rows_ - block.first, v.data() + block.first);
            sides.apply({v.data(), -block.t[j * width + j]});
        }
    }
    sides.flush(0);
}

TwoSided::TwoSided(Triangle& a, Worker& worker)
    : a_(a),
      worker_(worker),
      pairs_(2 * std::min(most_waiting, a.order()), padded(a.order() + max_lanes)),
      shares_(most_shares, padded(a.order() + max_lanes)) {}

/// out = A v, without the waiting updates.
void TwoSided::multiply(const double* v, size_t first, double* out) {
    const size_t order = a_.order(), size = order - first, work = size * size / 2;
    size_t count = 1;
    while (count < most_shares && work / count >= (count == 1 ? 1 : 16) * Worker::least_share)
        count *= 2;
    const auto cut = [&](size_t block) {  // into equal areas
        const double left = std::sqrt(1 - static_cast<double>(block) / static_cast<double>(count));
        return block == count
                   ? order
                   : first + aligned(static_cast<size_t>(static_cast<double>(size) * (1 - left)));
    };
    for_blocks({count, 2 * work}, worker_, [&](size_t block, Worker& helper) {
        const size_t begin = cut(block);
        double* share = block == 0 ? out : shares_.column(block);
        std::fill(share + begin, share + order, 0.0);
        const ConstPanel columns = select(as_const(a_.panel()), {begin, cut(block + 1)});
        kernels().symmetric_product(from(columns, begin), order - begin, v + begin, share + begin);
        helper.progress(work / count);
    });
    for (size_t block = 1; block < count; ++block)
        kernels().add(out + cut(block), order - cut(block), shares_.column(block) + cut(block));
}

void TwoSided::apply(const Reflection& reflection) {
    const size_t first = aligned(reflection.first), rows = a_.order() - first;
    if (2 * count_ == pairs_.panel().count) flush(first);
    double *v = pairs_.column(2 * count_), *w = pairs_.column(2 * count_ + 1);
    std::copy_n(reflection.v + first, rows, v + first);
    multiply(v, first, w);

    alignas(64) double products[2 * most_waiting] = {};
    add_dots(waiting(first), rows, {v + first, 0, 1}, {products, 0, 1});
    for (size_t i = 0; i < count_; ++i) std::swap(products[2 * i], products[2 * i + 1]);
    add_product(waiting(first), rows, {products, 0, 1}, {w + first, 0, 1});

    kernels().scale(w + first, rows, -reflection.tau);
    add_multiple(-reflection.tau / 2 * dot(w + first, v + first, rows), v + first, rows, w + first);
    ++count_;
}

void TwoSided::read_column(size_t j, double* out) const {
    const size_t first = aligned(j), rows = a_.order() - first;
    double partners[2 * most_waiting];
    for (size_t i = 0; i < 2 * count_; ++i) partners[i] = pairs_.column(i ^ 1)[j];
    std::copy_n(a_.column(j) + first, rows, out + first);
    add_product(waiting(first), rows, {partners, 0, 1}, {out + first, 0, 1});
}

void TwoSided::flush(size_t first) {
    constexpr size_t step = 3 * max_lanes;
    const Range all{aligned(first), a_.order()};
    const auto update = [&](size_t block, Worker& helper) {
        const Range cols = all.piece(block, step);
        double storage[step * 2 * most_waiting];
        const Panel partners{storage, 2 * most_waiting, cols.size()};
        for (size_t i = 0; i < 2 * count_; ++i) {
            for (size_t c = 0; c < cols.size(); ++c)
                column(partners, c)[i] = pairs_.column(i ^ 1)[cols.begin + c];
        }
        const size_t rows = all.end - cols.begin;
        add_product(waiting(cols.begin), rows, as_const(partners),
                    from(select(a_.panel(), cols), cols.begin));
        helper.progress(rows * step * (count_ / 2 + 1));
    };
    for_blocks({divide_up(all.size(), step), all.size() * all.size() * (count_ / 4 + 1)}, worker_,
               update);
    count_ = 0;
}

}  // namespace ridgeloss::detail
