// Reading CSR and CSC. A line is a row of the one or a column of the other. The structure belongs
// to the caller and is never trusted: whatever is read from it is checked before it is used.
#pragma once

#include <vector>

#include "readers/dense.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

inline size_t line_count(const Sparse& x) { return x.by_row ? x.rows : x.cols; }
inline size_t line_length(const Sparse& x) { return x.by_row ? x.cols : x.rows; }

inline Sparse transposed(const Sparse& x) {
    return {!x.by_row, x.cols, x.rows, x.values, x.indices, x.offsets};
}

/// An element of `indices` or `offsets`. A negative one comes out larger than any size.
inline size_t index_at(const Vector& v, size_t i) {
    switch (v.element.type) {
        case Type::int32: return static_cast<size_t>(static_cast<const std::int32_t*>(v.data)[i]);
        case Type::uint32: return static_cast<const std::uint32_t*>(v.data)[i];
        default: return static_cast<size_t>(static_cast<const std::uint64_t*>(v.data)[i]);
    }
}

/// The index of a slice's entry, which is not checked.
inline size_t index_at(const SparseSlice& x, size_t entry) {
    return x.has_wide_indices
               ? static_cast<size_t>(static_cast<const std::uint64_t*>(x.indices)[entry])
               : static_cast<const std::uint32_t*>(x.indices)[entry];
}

/// Throws std::invalid_argument for the first fault in the offsets or indices, if there is one.
void check_structure(const Sparse& x);

/// The positions of a line's entries, which are checked to be in range.
Range entries_of(const Sparse& x, size_t line);

/// Cuts the lines into `count` ranges of about equal work, at multiples of `step`.
std::vector<Range> balanced_blocks(const Sparse& x, size_t count, size_t step);

/// Cuts lines into slices that the kernels can take. A long line spans several.
class SparseLines {
public:
    /// Sees a slice after its product, while it is in cache, and the number of its first line.
    using Observer = std::function<void(const SparseSlice& slice, size_t line)>;

    SparseLines(const Sparse& x, Precision precision, Worker& worker);
    SparseLines(const SparseLines&) = delete;
    SparseLines& operator=(const SparseLines&) = delete;

    /// The products of Steps. The side that has a column per line starts at `lines.begin`.
    void dots(Range lines, ConstPanel vectors, Panel out, Fetch fetch = Fetch::both,
              const Observer& observe = {});
    void combine(Range lines, ConstPanel coefficients, Panel out, Fetch fetch = Fetch::both,
                 double* squares = nullptr);

private:
    template <class Use>
    void for_slices(Range lines, size_t width, const Observer& observe, Use use);
    /// Loads some of `lines`, from entry `begin` on. Returns how many of them are complete.
    size_t load(Range lines, size_t begin);

    const Sparse& x_;
    const Steps& steps_;
    bool adds_remainders_;
    Worker& worker_;
    Range loaded_{};  // the lines that slice_ holds in full
    SparseSlice slice_{};
    size_t bounds_[max_sparse_lines + 1];
    Buffer values_, remainders_;
};

struct Entry {
    size_t index;
    double value;
};

/// Appends a line's entries, sorted, with the duplicates added up.
void read_line(const Sparse& x, size_t line, std::vector<Entry>& entries);

/// Calls `visit(row, column, value)` for each entry of some lines, as read_line gives them. Lines
/// that are sorted already are read in place.
template <class Visit>
void visit_lines(const Sparse& x, Range lines, Worker& worker, Visit visit) {
    const size_t limit = line_length(x);
    std::vector<Entry> entries;
    Buffer scratch;
    const auto visit_all = [&](const auto* indices, auto by_row) {
        Range loaded{};
        const double* values = nullptr;
        for (size_t line = lines.begin; line < lines.end; ++line) {
            const Range own = entries_of(x, line);
            worker.progress(8 * (own.size() + 1));
            unsigned descents = 0;
            for (size_t e = own.begin + 1; e < own.end; ++e)
                descents |= indices[e] <= indices[e - 1];
            if (descents || (own.size() > 0 && indices[own.end - 1] >= limit)) {
                entries.clear();
                read_line(x, line, entries);
                for (const auto& [index, value] : entries)
                    by_row ? visit(line, index, value) : visit(index, line, value);
                continue;
            }
            if (own.begin < loaded.begin || own.end > loaded.end) {
                loaded = {own.begin, std::max(own.end, std::min(own.begin + max_sparse_entries,
                                                                x.values.size))};
                values = read_columns(slice(x.values, loaded), scratch).data;
            }
            for (size_t e = own.begin; e < own.end; ++e) {
                const size_t index =
                    std::min<size_t>(indices[e], limit - 1);  // whatever another thread does to X
                by_row ? visit(line, index, values[e - loaded.begin])
                       : visit(index, line, values[e - loaded.begin]);
            }
        }
    };
    const auto with_indices = [&](auto by_row) {
        if (size_of(x.indices.element) == 4)
            return visit_all(static_cast<const std::uint32_t*>(x.indices.data), by_row);
        visit_all(static_cast<const std::uint64_t*>(x.indices.data), by_row);
    };
    x.by_row ? with_indices(std::true_type{}) : with_indices(std::false_type{});
}

/// Some rows, each as by read_line. Row i is entries bounds[i] to bounds[i + 1].
struct SparseTile {
    std::vector<Entry> entries;
    std::vector<size_t> bounds;
};

/// Gives any range of rows.
class SparseRows {
public:
    SparseRows(const Sparse& x, Worker& worker);

    void read(Range rows, SparseTile& tile) const;
    friend void copy_columns(const SparseRows& x, Range rows, Range cols, Panel out, Part part);

private:
    /// Calls `visit(row, column, entry)`, counting rows and columns from the tile's first.
    template <class Visit>
    void for_entries(Range rows, Range cols, Visit visit) const;
    /// The entries of a CSC column that lie in `rows`, as positions for entry().
    [[nodiscard]] Range find(Range column, Range rows) const;
    [[nodiscard]] size_t entry(size_t at) const { return order_.empty() ? at : order_[at]; }

    Sparse x_;
    std::vector<size_t> order_;  // for unsorted CSC alone: each column's entries, by row
};

}  // namespace ridgeloss::detail
