#include "layouts/sparse.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

namespace ridgeloss::detail {
namespace {

[[noreturn]] void malformed(const std::string& cause) {
    throw std::invalid_argument("X is a malformed sparse matrix: " + cause);
}

std::string describe(const char* name, const Vector& v, size_t i) {
    return name + ("[" + std::to_string(i)) + "] is " +
           std::to_string(static_cast<ptrdiff_t>(index_at(v, i)));
}

[[noreturn]] void report_fault(const Sparse& x) {
    check_structure(x);
    malformed("it was changed during the call");
}

Range entries_of(const Sparse& x, size_t line) {
    const Range entries{index_at(x.offsets, line), index_at(x.offsets, line + 1)};
    if (entries.begin > entries.end || entries.end > x.indices.size) report_fault(x);
    return entries;
}

/// The first position in `range` at which `reached` holds. Safe even if it is not monotonic.
template <class Predicate>
size_t bisect(Range range, Predicate reached) {
    while (range.size() > 0) {
        const size_t middle = range.begin + range.size() / 2;
        range = reached(middle) ? Range{range.begin, middle} : Range{middle + 1, range.end};
    }
    return range.begin;
}

/// Cuts lines into pieces that a kernel can take, and calls `use(piece, its first line)` on each.
/// A long line spans several.
template <class Use>
void for_kernel_pieces(const Sparse& x, Range lines, size_t width, Worker& worker, Use use) {
    constexpr size_t max_lines = 256;
    const Vector offsets = x.offsets;
    const size_t stored = x.indices.size;
    // Read as unsigned, a negative int32 is 2^31 or more.
    const size_t limit = x.indices.element.type == Type::int32
                             ? std::min(line_length(x), size_t{1} << 31)
                             : line_length(x);
    size_t bounds[max_lines + 1];
    bounds[0] = 0;
    Buffer values;

    size_t begin = index_at(offsets, lines.begin);
    for (size_t line = lines.begin; line < lines.end;) {
        const size_t first = line, last = std::min(lines.end, line + max_lines);
        size_t end = begin;
        for (; line < last && end - begin <= max_sparse_entries; ++line) {
            const size_t line_end = index_at(offsets, line + 1);
            if (line_end < end || line_end > stored) report_fault(x);
            end = line_end;
            bounds[line - first + 1] = end - begin;
        }
        const size_t count = line - first;
        if (bounds[count] > max_sparse_entries) {  // the last line goes on in the next piece
            bounds[count] = max_sparse_entries;
            --line;
        }
        const Range entries{begin, begin + bounds[count]};
        const SparseLines piece{read_columns(slice(x.values, entries), values).data,
                                slice(x.indices, entries).data,
                                size_of(x.indices.element) == 8,
                                limit,
                                bounds,
                                count};
        if (!use(piece, first - lines.begin)) report_fault(x);
        worker.progress(8 * (entries.size() + count) * divide_up(width, max_lanes));
        begin = entries.end;
    }
}

}  // namespace

void check_structure(const Sparse& x) {
    if (index_at(x.offsets, 0) != 0) malformed(describe("indptr", x.offsets, 0) + ", not 0");
    for (size_t line = 0; line < line_count(x); ++line) {
        const size_t begin = index_at(x.offsets, line), end = index_at(x.offsets, line + 1);
        if (end < begin || end > x.indices.size) {
            malformed(describe("indptr", x.offsets, line + 1) + ", but must be between the " +
                      std::to_string(begin) + " before it and the " +
                      std::to_string(x.indices.size) + " stored entries");
        }
        for (size_t e = begin; e < end; ++e) {
            if (index_at(x.indices, e) < line_length(x)) continue;
            malformed(describe("indices", x.indices, e) + (x.by_row ? " in row " : " in column ") +
                      std::to_string(line) + ", but X has " + std::to_string(line_length(x)) +
                      (x.by_row ? " columns" : " rows"));
        }
    }
}

std::vector<Range> balanced_blocks(const Sparse& x, size_t count, size_t step) {
    const size_t lines = line_count(x);
    const auto work_before = [&](size_t line) { return index_at(x.offsets, line) + line; };
    std::vector<Range> blocks;
    size_t begin = 0;
    for (size_t block = 1; block < count; ++block) {
        const size_t share = work_before(lines) / count * block;
        const size_t cut =
            bisect({begin, lines}, [&](size_t l) { return work_before(l) >= share; });
        const size_t end = round_up(cut, step);
        if (end == begin || end >= lines) continue;
        blocks.push_back({begin, end});
        begin = end;
    }
    blocks.push_back({begin, lines});
    return blocks;
}

void sparse_dots(const Sparse& x, Range lines, const double* vectors, size_t width, double* out,
                 Worker& worker) {
    for_kernel_pieces(x, lines, width, worker, [&](const SparseLines& piece, size_t line) {
        return kernels().sparse_dots(piece, vectors, width, out + line * width);
    });
}

void sparse_combine(const Sparse& x, Range lines, const double* coefficients, size_t width,
                    double* out, Worker& worker) {
    for_kernel_pieces(x, lines, width, worker, [&](const SparseLines& piece, size_t line) {
        return kernels().sparse_combine(piece, coefficients + line * width, width, out);
    });
}

SparseRows::SparseRows(const Sparse& x, Worker& worker) : x_(x) {
    if (x.by_row) return;
    std::vector<std::pair<size_t, size_t>> by_row;  // of one column: (row, entry)
    for (size_t col = 0; col < x.cols; ++col) {
        const Range entries = entries_of(x, col);
        bool sorted = true;
        for (size_t e = entries.begin, previous = 0; e < entries.end; ++e) {
            const size_t row = index_at(x.indices, e);
            if (row >= x.rows) report_fault(x);
            sorted &= previous <= row;
            previous = row;
        }
        worker.progress(64 * entries.size());
        if (sorted) continue;

        if (order_.empty()) {
            order_.resize(x.indices.size);
            std::iota(order_.begin(), order_.end(), size_t{0});
        }
        by_row.clear();
        for (size_t e = entries.begin; e < entries.end; ++e) {
            by_row.emplace_back(index_at(x.indices, e), e);
        }
        std::sort(by_row.begin(), by_row.end());
        for (size_t i = 0; i < by_row.size(); ++i) order_[entries.begin + i] = by_row[i].second;
    }
}

Range SparseRows::find(Range column, Range rows) const {
    const auto first_from = [&](size_t row) {
        return bisect(column, [&](size_t at) { return index_at(x_.indices, entry(at)) >= row; });
    };
    column.begin = first_from(rows.begin);
    return {column.begin, first_from(rows.end)};
}

void SparseRows::copy_columns(Range rows, Range cols, Out out) const {
    for (size_t j = 0; j < cols.size(); ++j)
        std::fill_n(out.data + j * out.stride, rows.size(), 0.0);

    const Range lines = x_.by_row ? rows : cols;
    for (size_t line = lines.begin; line < lines.end; ++line) {
        const Range found = x_.by_row ? entries_of(x_, line) : find(entries_of(x_, line), rows);
        for (size_t at = found.begin; at < found.end; ++at) {
            const size_t e = entry(at), index = index_at(x_.indices, e);
            const size_t i = (x_.by_row ? line : index) - rows.begin;
            const size_t j = (x_.by_row ? index : line) - cols.begin;
            if (i >= rows.size() || j >= cols.size()) report_fault(x_);
            out.data[j * out.stride + i] += value_at(x_.values, e);
        }
    }
}

}  // namespace ridgeloss::detail
