#include "solve/moments.hpp"

#include <cmath>

namespace ridgeloss::detail {
namespace {

/// Weighted sums of a column less `shift`, which is one of its own values. That leaves the squares
/// at most n times those about the mean.
struct Shifted {
    double shift = 0, sum = 0, squares = 0;
};

struct Measurer {
    const Problem& problem;
    Moments moments;
    bool is_good = true;

    /// The sums cover rows of this `weight`. In the others the column is zero.
    void set(size_t j, Shifted column, double weight, double weight_of_zeros) {
        const double offset = weight > 0 ? column.sum / weight : 0,
                     total = weight + weight_of_zeros;
        Doubled mean = two_sum(column.shift, offset);
        double squares = column.squares - offset * column.sum;
        if (weight_of_zeros > 0) {
            squares += mean.high * mean.high * weight * (weight_of_zeros / total);
            mean = multiply(mean, {weight / total, 0});
        }
        if (!problem.fits_intercept) squares += total * mean.high * mean.high;
        moments.norms[j] = squares < 0 ? 0 : std::sqrt(squares);
        if (problem.fits_intercept) moments.means[j] = mean;
        is_good &= is_in_range(moments.norms[j], mean.high, 0x1p-450);
    }

    void measure_dense(Range columns, size_t heaviest) {
        const Rows& rows = problem.rows;
        constexpr size_t step = 128, tile_rows = 256;
        Numbers shifts(rows.columns());
        std::vector<Shifted> found(columns.size());
        const auto measure = [&](size_t block, Worker& worker) {
            const Range own = columns.piece(block, step);
            Buffer factor_copy, scratch;
            const Panel tile = make_tile(scratch, own.size(), tile_rows);
            RowFactors factors = rows.read_factors({heaviest, heaviest + 1}, factor_copy);
            rows.read({heaviest, heaviest + 1}, own, factors, {}, tile);
            for (size_t j = own.begin; j < own.end; ++j) {
                shifts[j] = tile.data[(j - own.begin) * tile.stride] / factors.ones[0];
            }
            alignas(64) double sums[step] = {};
            for_pieces({0, rows.size()}, tile_rows, [&](Range piece) {
                factors = rows.read_factors(piece, factor_copy);
                rows.read(piece, own, factors, {shifts.data(), nullptr}, tile);
                Prefetch none{};
                kernels().plain.dots(as_slice(as_const(tile), piece.size()), {factors.ones, 0, 1},
                                     {{sums, 0, 1}, Write::add}, none);
                for (size_t j = 0; j < own.size(); ++j) {
                    Shifted& column = found[own.begin + j - columns.begin];
                    column.squares +=
                        kernels().sum_of_squares(tile.data + j * tile.stride, piece.size());
                    column.shift = shifts[own.begin + j];
                    column.sum = sums[j];
                }
                worker.progress(4 * piece.size() * own.size());
            });
        };
        for_blocks({divide_up(columns.size(), step), 4 * rows.size() * columns.size()},
                   problem.worker, measure);
        for (size_t j = columns.begin; j < columns.end; ++j) {
            set(j, found[j - columns.begin], moments.ones_squared, 0);
        }
    }

    void measure_sparse(const Sparse& x, size_t weighted_rows) {
        struct Column : Shifted {
            double weight = 0;
            size_t rows = 0;
        };
        std::vector<Column> found(x.cols);
        std::vector<Entry> entries;
        const auto& weights = problem.data.sample_weight;
        for (size_t line = 0; line < line_count(x); ++line) {
            entries.clear();
            read_line(x, line, entries);
            for (const Entry& entry : entries) {
                const size_t row = x.by_row ? line : entry.index;
                Column& column = found[x.by_row ? entry.index : line];
                const double weight =
                    problem.weight_scale * (weights ? value_at(*weights, row) : 1);
                // The shift moves to a row that outweighs all before it.
                if (weight > column.weight) {
                    const double by = column.shift - entry.value;
                    column.squares += by * (2 * column.sum + by * column.weight);
                    column.sum += by * column.weight;
                    column.shift = entry.value;
                }
                const double value = entry.value - column.shift;
                column.weight += weight;
                column.rows += weight > 0;
                column.sum += weight * value;
                column.squares += weight * value * value;
            }
            problem.worker.progress(32 * (entries.size() + 1));
        }
        for (size_t j = 0; j < x.cols; ++j) {
            const double rest = std::max(moments.ones_squared - found[j].weight, 0.0);
            set(j, found[j], found[j].weight, found[j].rows == weighted_rows ? 0 : rest);
        }
    }
};

}  // namespace

bool is_in_range(double norm, double mean, double least) {
    const bool is_zero = norm == 0 && mean == 0;
    return std::isfinite(norm) && (norm >= least || std::abs(mean) * 0x1p-52 >= least || is_zero);
}

std::optional<Moments> measure_columns(const Problem& problem) {
    const size_t count = problem.rows.columns();
    Measurer measurer{problem, {std::vector<Doubled>(count), Numbers(count)}};

    size_t heaviest = 0, weighted_rows = 0;
    double largest = 0;
    Doubled ones_squared{};
    Buffer scratch;
    for_pieces({0, problem.n}, inline_column / 2, [&](Range rows) {
        const double* ones = problem.rows.read_factors(rows, scratch).ones;
        ones_squared += kernels().sum_of_squares(ones, rows.size());
        for (size_t i = 0; i < rows.size(); ++i) {
            weighted_rows += ones[i] != 0;
            if (std::abs(ones[i]) > largest) largest = std::abs(ones[i]), heaviest = rows.begin + i;
        }
        problem.worker.progress(8 * rows.size());
    });
    measurer.moments.ones_squared = rounded(ones_squared);

    const auto* sparse = std::get_if<Sparse>(&problem.data.x);
    if (problem.data.compression) sparse = nullptr;
    if (sparse) measurer.measure_sparse(*sparse, weighted_rows);
    measurer.measure_dense({sparse ? problem.m : 0, count}, heaviest);
    if (!measurer.is_good) return std::nullopt;
    return std::move(measurer.moments);
}

}  // namespace ridgeloss::detail
