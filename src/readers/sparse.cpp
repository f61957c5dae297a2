#include "readers/sparse.hpp"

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

/// The first position in `range` at which `reached` holds. Safe even if it is not monotonic.
template <class Predicate>
size_t bisect(Range range, Predicate reached) {
    while (range.size() > 0) {
        const size_t middle = range.begin + range.size() / 2;
        range = reached(middle) ? Range{range.begin, middle} : Range{middle + 1, range.end};
    }
    return range.begin;
}

}  // namespace

Range entries_of(const Sparse& x, size_t line) {
    const Range entries{index_at(x.offsets, line), index_at(x.offsets, line + 1)};
    if (entries.begin > entries.end || entries.end > x.indices.size) report_fault(x);
    return entries;
}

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

SparseLines::SparseLines(const Sparse& x, Precision precision, Worker& worker)
    : x_(x),
      steps_(steps_in(precision)),
      adds_remainders_(precision == Precision::doubled && has_remainders(x.values.element.type)),
      worker_(worker) {
    slice_.has_wide_indices = size_of(x.indices.element) == 8;
    slice_.index_limit = line_length(x);
    if (x.indices.element.type == Type::int32) {  // read as unsigned, a negative one is this large
        slice_.index_limit = std::min(slice_.index_limit, size_t{1} << 31);
    }
    slice_.bounds = bounds_;
}

size_t SparseLines::load(Range lines, size_t begin) {
    const size_t stored = x_.indices.size;
    size_t count = std::min(lines.size(), max_sparse_lines), complete = count;
    const Vector ends = slice(x_.offsets, {lines.begin + 1, lines.begin + 1 + count});
    const LineBounds found = kernels().read_bounds(ends, begin, bounds_);
    if (!found.ascend || begin > stored || bounds_[count] > stored - begin) report_fault(x_);

    slice_.common_length = found.common_length;
    if (bounds_[count] > max_sparse_entries) {
        const size_t* past = std::upper_bound(bounds_, bounds_ + count, max_sparse_entries);
        complete = static_cast<size_t>(past - bounds_) - 1;
        count = std::max<size_t>(complete, 1);
        if (complete == 0) bounds_[1] = max_sparse_entries;
    }
    const Range entries{begin, begin + bounds_[count]};
    slice_.values = read_columns(slice(x_.values, entries), values_).data;
    slice_.indices = slice(x_.indices, entries).data;
    slice_.stored_indices = stored - begin;
    slice_.count = count;
    return complete;
}

/// Calls `use(slice, its first line counted from lines.begin)` for each slice.
template <class Use>
void SparseLines::for_slices(Range lines, size_t width, const Observer& observe, Use use) {
    // A tile of one slice is still there from the prediction.
    const bool is_loaded = lines.begin == loaded_.begin && lines.end == loaded_.end;
    size_t begin = index_at(x_.offsets, lines.begin), most = lines.size();
    for (size_t line = lines.begin; line < lines.end;) {
        const size_t complete =
            is_loaded ? lines.size() : load({line, std::min(lines.end, line + most)}, begin);
        if (!use(slice_, line - lines.begin)) report_fault(x_);
        const size_t entries = bounds_[slice_.count];
        if (adds_remainders_) {
            SparseSlice rest = slice_;
            rest.values = remainders_.reserve(entries);
            const size_t first = x_.indices.size - slice_.stored_indices;
            widen(slice(x_.values, {first, first + entries}), Part::low, remainders_.data());
            if (!use(rest, line - lines.begin)) report_fault(x_);
        }
        if (observe) observe(slice_, line);
        worker_.progress(8 * (entries + slice_.count) * divide_up(width, max_lanes));
        loaded_ = {line, begin == index_at(x_.offsets, line) ? line + complete : line};
        line += complete;
        begin += entries;
        most = 2 * slice_.count;
    }
}

void SparseLines::dots(Range lines, ConstPanel vectors, Panel out, Fetch fetch,
                       const Observer& observe) {
    slice_.fetch = fetch;
    for_slices(lines, out.stride, observe, [&](const SparseSlice& part, size_t line) {
        return steps_.sparse_dots(part, vectors, from(out, line * out.stride));
    });
}

void SparseLines::combine(Range lines, ConstPanel coefficients, Panel out, Fetch fetch,
                          double* squares) {
    slice_.fetch = fetch;
    for_slices(lines, out.stride, {}, [&](const SparseSlice& part, size_t line) {
        return steps_.sparse_combine(part, from(coefficients, line * out.stride), out, squares);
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

template <class Visit>
void SparseRows::for_entries(Range rows, Range cols, Visit visit) const {
    const Range lines = x_.by_row ? rows : cols;
    for (size_t line = lines.begin; line < lines.end; ++line) {
        const Range found = x_.by_row ? entries_of(x_, line) : find(entries_of(x_, line), rows);
        for (size_t at = found.begin; at < found.end; ++at) {
            const size_t e = entry(at), index = index_at(x_.indices, e);
            const size_t i = (x_.by_row ? line : index) - rows.begin, j = x_.by_row ? index : line;
            if (i >= rows.size() || j >= x_.cols) report_fault(x_);
            if (j - cols.begin < cols.size()) visit(i, j - cols.begin, e);
        }
    }
}

void copy_columns(const SparseRows& x, Range rows, Range cols, Panel out, Part part) {
    for (size_t j = 0; j < cols.size(); ++j)
        std::fill_n(out.data + j * out.stride, rows.size(), 0.0);
    x.for_entries(rows, cols, [&](size_t i, size_t j, size_t e) {
        double value = part == Part::high ? value_at(x.x_.values, e) : 0;
        if (part == Part::low) widen(slice(x.x_.values, {e, e + 1}), part, &value);
        out.data[j * out.stride + i] += value;
    });
}

void read_line(const Sparse& x, size_t line, std::vector<Entry>& entries) {
    const Range own = entries_of(x, line);
    const size_t first = entries.size();
    entries.resize(first + own.size());
    Entry* out = entries.data() + first;
    bool is_canonical = true;
    Buffer scratch;
    for_pieces(own, inline_column, [&](Range piece) {
        const double* values = read_columns(slice(x.values, piece), scratch).data;
        for (size_t e = piece.begin; e < piece.end; ++e, ++out) {
            *out = {index_at(x.indices, e), values[e - piece.begin]};
            if (out->index >= line_length(x)) report_fault(x);
            is_canonical &= e == own.begin || out[-1].index < out->index;
        }
    });
    if (is_canonical) return;

    std::sort(entries.data() + first, out, [](Entry a, Entry b) { return a.index < b.index; });
    size_t last = first;
    for (size_t e = first + 1; e < entries.size(); ++e) {
        if (entries[e].index == entries[last].index) {
            entries[last].value += entries[e].value;
        } else {
            entries[++last] = entries[e];
        }
    }
    entries.resize(last + 1);
}

void SparseRows::read(Range rows, SparseTile& tile) const {
    tile.entries.clear();
    tile.bounds.assign(1, 0);
    if (x_.by_row) {
        for (size_t row = rows.begin; row < rows.end; ++row) {
            read_line(x_, row, tile.entries);
            tile.bounds.push_back(tile.entries.size());
        }
        return;
    }
    // The columns come in order, so a stable sort by rows leaves each row sorted.
    std::vector<std::pair<size_t, Entry>> found;
    tile.bounds.resize(rows.size() + 2);
    for_entries(rows, {0, x_.cols}, [&](size_t i, size_t j, size_t e) {
        if (!found.empty() && found.back().first == i && found.back().second.index == j) {
            found.back().second.value += value_at(x_.values, e);
            return;
        }
        found.push_back({i, {j, value_at(x_.values, e)}});
        ++tile.bounds[i + 2];
    });
    std::partial_sum(tile.bounds.begin(), tile.bounds.end(), tile.bounds.begin());
    tile.entries.resize(found.size());
    for (const auto& [i, entry] : found) tile.entries[tile.bounds[i + 1]++] = entry;
}

}  // namespace ridgeloss::detail
