// The moments alone, for the routes whose factor does not give them.
#include "factor/combinations.hpp"
#include "factor/moments.hpp"
#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

struct Measured {
    Moments& moments;
};

/// The rows that have weight.
struct Weighted {
    double weight = 0;
    size_t count = 0;
};

Weighted weigh(const Rows& rows, Worker& worker) {
    Doubled weight{};
    size_t count = 0;
    Buffer scratch;
    for_pieces({0, rows.size()}, inline_column / 4, [&](Range piece) {
        const double* ones = rows.read_factors(piece, scratch).ones;
        weight += kernels().sum_of_squares(ones, piece.size());
        count += piece.size() - static_cast<size_t>(std::count(ones, ones + piece.size(), 0.0));
        worker.progress(8 * piece.size());
    });
    return {rounded(weight), count};
}

void measure_dense(const Rows& rows, Range columns, const Numbers& shifts, bool centres,
                   Moments& moments, Worker& caller) {
    constexpr size_t step = 128, tile_rows = 256;
    const auto measure = [&](size_t block, Worker& worker) {
        const Range own = columns.piece(block, step);
        Buffer factor_copy, scratch;
        const Panel tile = make_tile(scratch, own.size(), std::min(tile_rows, rows.size()));
        alignas(64) double sums[step] = {}, squares[step] = {};
        for_pieces({0, rows.size()}, tile_rows, [&](Range piece) {
            const RowFactors factors = rows.read_factors(piece, factor_copy);
            rows.read(piece, own, factors, {shifts.data(), nullptr}, tile);
            if (centres) add_dots(as_const(tile), piece.size(), {factors.ones, 0, 1}, {sums, 0, 1});
            for (size_t j = 0; j < own.size(); ++j)
                squares[j] += kernels().sum_of_squares(column(tile, j), piece.size());
            worker.progress(4 * piece.size() * own.size());
        });
        for (size_t j = 0; j < own.size(); ++j)
            moments.set(own.begin + j, {shifts[own.begin + j], sums[j], squares[j]});
    };
    for_blocks({divide_up(columns.size(), step), 4 * rows.size() * columns.size()}, caller,
               measure);
}

/// The stored entries of a column. Sampling them all would cost more than the pass, so each is
/// shifted by one of its own values, which leaves a shrinkage of at most their number.
struct Stored {
    ShiftedSums sums;
    Weighted rows;

    void move_shift(double to) {
        const double by = sums.shift - to;
        sums = {to, sums.sum + by * rows.weight,
                sums.squares + by * (2 * sums.sum + by * rows.weight)};
    }

    void add(double value, double weight) {
        if (weight > rows.weight) move_shift(value);  // to a row that outweighs all before it
        value -= sums.shift;
        rows = {rows.weight + weight, rows.count + (weight > 0)};
        sums.sum += weight * value;
        sums.squares += weight * value * value;
    }
};

/// Returns the columns that this cannot measure: their zeros weigh too little to be found as the
/// difference of two sums, or their entries differ in bits that a double does not hold.
Indices measure_sparse(const Rows& rows, Weighted all, bool centres, Moments& moments,
                       Worker& worker) {
    const auto& x = std::get<Sparse>(rows.part(0).x);
    const std::optional<Vector>& weights = rows.part(0).sample_weight;
    const double scale = rows.root_scale() * rows.root_scale();
    std::vector<Stored> found(x.cols);
    std::vector<Entry> entries;
    for (size_t line = 0; line < line_count(x); ++line) {
        visit_line(x, line, entries, [&](size_t i, size_t j, double value) {
            found[j].add(value, scale * (weights ? value_at(*weights, i) : 1));
        });
        worker.progress(32 * (entries.size() + 1));
    }
    constexpr double least_share = 1e-3;  // which leaves 13 digits of either
    Indices missed;
    for (size_t j = 0; j < x.cols; ++j) {
        Stored& stored = found[j];
        const double of_zeros =
            stored.rows.count == all.count ? 0 : all.weight - stored.rows.weight;
        const bool has_light_zeros =
            weights && stored.rows.count < all.count && of_zeros < least_share * all.weight;
        if (of_zeros > 0) stored.add(0, of_zeros);
        if (!centres) stored.move_shift(0), stored.sums.sum = 0;
        moments.set(j, stored.sums);
        const bool is_rounded = has_remainders(x.values.element.type) &&
                                moments.norms[j] < least_share * moments.offset(j);
        if (has_light_zeros || is_rounded) missed.push_back(j);
    }
    return missed;
}

}  // namespace

std::optional<Moments> measure_columns(const Rows& rows, bool centres, Worker& worker) {
    const Weighted all = weigh(rows, worker);
    Moments moments(rows, all.weight);
    const Indices missed =
        rows.is_sparse() ? measure_sparse(rows, all, centres, moments, worker) : Indices();

    const Range dense{rows.is_sparse() ? rows.features() : 0, rows.columns()};
    Numbers start = sample_columns(rows, dense, centres, worker).shifts;
    std::copy_n(moments.means.begin(), dense.begin, start.begin());
    sum_about_the_means(std::move(start), [&](const Numbers& shifts) {
        for (const size_t j : missed)
            measure_dense(rows, {j, j + 1}, shifts, centres, moments, worker);
        measure_dense(rows, dense, shifts, centres, moments, worker);
        return std::optional<Measured>({moments});
    });
    for (size_t j = 0; j < rows.columns(); ++j) {
        if (!moments.is_in_range(j)) return std::nullopt;
    }
    if (!confirm_zeros(rows, moments, worker)) return std::nullopt;
    return moments;
}

}  // namespace ridgeloss::detail
