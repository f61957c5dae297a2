// Tall-skinny QR: blocks of the rows of sqrt(s) [1 X y] are factored apart, and the factors merged.
#include <cmath>
#include <string>

#include "checks/checks.hpp"
#include "factor/householder.hpp"
#include "readers/sparse.hpp"
#include "readers/table.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

struct DenseRows {
    Dense x;
    void copy_columns(Range rows, Range cols, Panel out) const {
        detail::copy_columns(slice(x, rows, cols), out);
    }
};

using Rows = std::variant<DenseRows, Table, SparseRows>;
Rows rows_of(const Dense& x, Worker& /*worker*/) { return DenseRows{x}; }
Rows rows_of(const Columns& x, Worker& /*worker*/) { return Table(x); }
Rows rows_of(const Sparse& x, Worker& worker) { return SparseRows(x, worker); }

/// The rows of sqrt(s) [1 X y] of several parts, one below the other.
class Stack {
public:
    Stack(const std::vector<Data>& parts, size_t features, Worker& worker)
        : parts_(parts), features_(features) {
        for (const Data& part : parts) {
            sources_.push_back(
                std::visit([&](const auto& x) { return rows_of(x, worker); }, part.x));
            starts_.push_back(starts_.back() + shape_of(part.x).rows);
        }
    }

    /// Fills a tile, and returns the weight of its rows that are not compressed already.
    double copy_rows(Range rows, Panel tile) const {
        double weight = 0;
        for (size_t part = part_of(rows.begin); starts_[part] < rows.end; ++part) {
            const size_t start = starts_[part], begin = std::max(rows.begin, start);
            const Range own{begin - start, std::min(rows.end, starts_[part + 1]) - start};
            if (own.size() > 0) weight += copy_part(part, own, from(tile, begin - rows.begin));
        }
        return weight;
    }

    [[nodiscard]] Prefetch fetch_after(Range rows, size_t loads) const {
        const size_t part = part_of(rows.begin), start = starts_[part];
        const auto* x = std::get_if<Dense>(&parts_[part].x);
        return x ? detail::fetch_after(*x, {rows.begin - start, rows.end - start}, loads)
                 : Prefetch{};
    }

private:
    [[nodiscard]] size_t part_of(size_t row) const {
        const auto next = std::upper_bound(starts_.begin(), starts_.end(), row);
        return static_cast<size_t>(next - starts_.begin()) - 1;
    }

    [[nodiscard]] double copy_part(size_t part, Range rows, Panel tile) const {
        const Data& data = parts_[part];
        const Panel x{tile.data + tile.stride, tile.stride, features_};
        const Panel y{x.data + features_ * tile.stride, tile.stride, tile.count - 1 - features_};
        std::visit([&](const auto& source) { source.copy_columns(rows, {0, features_}, x); },
                   sources_[part]);
        if (data.y) copy_columns(slice(*data.y, rows, {0, y.count}), y);

        const Kernels& kernel = kernels();
        if (data.compression) {
            kernel.widen(slice(data.compression->intercept_column, rows), tile.data);
            return 0;
        }
        if (!data.sample_weight) {
            std::fill_n(tile.data, rows.size(), 1.0);
            return static_cast<double>(rows.size());
        }
        double* roots = tile.data;
        kernel.widen(slice(*data.sample_weight, rows), roots);
        const double weight = kernel.sum_of_weights(roots, rows.size());
        for (size_t i = 0; i < rows.size(); ++i) roots[i] = std::sqrt(roots[i]);
        for (size_t j = 1; j < tile.count; ++j) {
            kernel.multiply(tile.data + j * tile.stride, rows.size(), roots);
        }
        return weight;
    }

    const std::vector<Data>& parts_;
    size_t features_;
    std::vector<Rows> sources_;
    std::vector<size_t> starts_{0};
};

struct WeightedFactor {
    HouseholderFactor factor;
    Doubled weight;

    void merge(const WeightedFactor& other, Worker& worker) {
        factor.merge(other.factor, worker);
        weight += other.weight;
    }
};

/// A part that starts in mid-tile writes whole vectors from there, so it needs room to overshoot.
Panel make_tile(Buffer& buffer, size_t cols, size_t rows) {
    return make_panel(buffer, cols, rows + max_lanes);
}

size_t count_blocks(size_t n, size_t order, size_t cols) {
    // A large factor exists once, and the threads share its columns instead.
    if (order > 1024 || order * cols > size_t{1} << 21) return 1;
    // Merging costs up to `order` rows, while very long blocks gather rounding errors.
    const size_t shortest = std::max<size_t>(1024, 8 * order), longest = size_t{1} << 14;
    size_t count = 1;
    while (n / count >= 2 * shortest && (count < 16 || n / count > longest)) count *= 2;
    return count;
}

Doubled factor_rows(const Stack& stack, size_t n, Panel out, size_t order, Worker& caller) {
    const size_t block_rows = round_up(divide_up(n, count_blocks(n, order, out.count)), 256);
    const Blocks blocks{divide_up(n, block_rows), n * out.count * (order + 16) / 4};
    const auto factor_block = [&](size_t block, Worker& worker) {
        WeightedFactor result{{order, out.count - order, worker}, {}};
        Buffer buffer;
        for_pieces(
            Range{0, n}.piece(block, block_rows), result.factor.tile_rows(), [&](Range rows) {
                const Panel tile = make_tile(buffer, out.count, rows.size());
                result.weight += stack.copy_rows(rows, tile);
                const size_t loads = result.factor.loads_to_absorb(rows.size());
                result.factor.absorb(tile, rows.size(), worker, stack.fetch_after(rows, loads));
            });
        return result;
    };
    const WeightedFactor all = reduce_blocks(blocks, order * out.count, caller, factor_block);
    for_pieces({0, order + 1}, 64, [&](Range rows) {
        all.factor.copy_rows(rows, from(out, rows.begin));
        caller.progress(8 * rows.size() * out.count);
    });
    return all.weight;
}

/// Rows that are too few to shrink are kept as they are.
Doubled keep_rows(const Stack& stack, size_t n, Panel out, Worker& caller) {
    Doubled weight{};
    Buffer buffer;
    for_pieces({0, n}, 32, [&](Range rows) {
        const Panel tile = make_tile(buffer, out.count, rows.size());
        weight += stack.copy_rows(rows, tile);
        for (size_t j = 0; j < out.count; ++j) {
            std::copy_n(tile.data + j * tile.stride, rows.size(),
                        out.data + j * out.stride + rows.begin);
        }
        caller.progress(8 * rows.size() * out.count);
    });
    return weight;
}

size_t targets_of(const Data& data) { return data.y ? data.y->cols : 0; }

/// Checks that the parts agree and that their factor is within the limit. Returns their rows.
size_t check_parts(const std::vector<Data>& parts) {
    if (parts.empty()) throw std::invalid_argument("there are no parts to compress");
    const size_t m = shape_of(parts[0].x).cols;
    size_t n = 0;
    for (const Data& part : parts) {
        check_sizes(part);
        check_size("X", shape_of(part.x).cols, "columns", m, "the first part's", "columns");
        check_size("y", targets_of(part), "columns", targets_of(parts[0]), "the first part's",
                   "columns");
        n += shape_of(part.x).rows;
    }
    check_compressible(n, m);
    return n;
}

}  // namespace

void check_compressible(size_t rows, size_t cols) {
    check_dimensions("X", rows, cols);
    const size_t p = cols + 1, height = std::min(rows, p);
    if (height <= (size_t{1} << 30) / p) return;
    throw std::invalid_argument(
        "X is too large to compress: its factor would hold " + std::to_string(height) + " x " +
        std::to_string(p) +
        " numbers, more than 2^30; use value_and_grad with an iterative solver instead");
}

Compressed compress(const std::vector<Data>& parts, const Execution& execution) {
    check_execution(execution);
    const size_t n = check_parts(parts), m = shape_of(parts[0].x).cols, k = targets_of(parts[0]);
    Worker caller(execution);
    const Stack stack(parts, m, caller);

    Compressed result{std::min(n, m + 2), m, k};
    const size_t cols = 1 + m + k;
    grow(result.values, result.rows * cols, caller);
    const Panel out{result.values.data(), result.rows, cols};
    Doubled weight = n > result.rows ? factor_rows(stack, n, out, m + 1, caller)
                                     : keep_rows(stack, n, out, caller);
    for (const Data& part : parts) {
        if (part.compression) weight += part.compression->total_weight;
    }
    result.total_weight = rounded(weight);

    bool is_finite = std::isfinite(result.total_weight);
    for_pieces({0, result.values.size()}, size_t{1} << 17, [&](Range piece) {
        for (size_t i = piece.begin; i < piece.end; ++i) is_finite &= std::isfinite(out.data[i]);
        caller.progress(8 * piece.size());
    });
    if (!is_finite) {
        for (const Data& part : parts) find_bad_value(part, caller);
        throw_overflow(std::isfinite(result.total_weight) ? "the norm of a column of X or y"
                                                          : "the sum of sample_weight");
    }
    return result;
}

Data Compressed::data() const& {
    check_size("Compressed::values", values.size(), "elements", rows * (1 + features + targets),
               "its shape", "elements");
    const double* x = values.data() + rows;
    Data view{column_major(x, rows, features)};
    if (targets > 0) view.y = column_major(x + rows * features, rows, targets);
    view.compression = Compression{{values.data(), rows}, total_weight};
    return view;
}

}  // namespace ridgeloss
