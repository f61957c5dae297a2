#include "readers/subset.hpp"

#include <cstring>

#include "readers/sparse.hpp"

namespace ridgeloss::detail {
namespace {

/// Calls `use` with a constant for the common sizes, so that its copies are single moves.
template <class Use>
void with_size(Element element, Use use) {
    switch (size_of(element)) {
        case 1: return use(std::integral_constant<size_t, 1>{});
        case 4: return use(std::integral_constant<size_t, 4>{});
        case 8: return use(std::integral_constant<size_t, 8>{});
        default: return use(size_of(element));
    }
}

void pick(const Vector& from, Listed places, std::byte* out) {
    with_size(from.element, [&](auto size) {
        for (size_t i = 0; i < places.size; ++i)
            std::memcpy(out + i * size, advance(from.data, places.data[i], from.byte_stride), size);
    });
}

Vector packed_vector(const std::byte* data, size_t size, Element element) {
    return {data, size, static_cast<ptrdiff_t>(size_of(element)), element};
}

}  // namespace

Subset::Subset(const Data& all, Listed rows) {
    data.x = std::visit([&](const auto& x) { return Matrix(gather(x, rows)); },
                        static_cast<const Matrix&>(all.x));
    if (all.y) data.y = gather(*all.y, rows);
    if (all.sample_weight) data.sample_weight = column(gather(Dense(*all.sample_weight), rows), 0);
}

std::byte* Subset::allocate(size_t bytes) {
    return memory_.emplace_back(new std::byte[bytes + 1]).get();
}

Dense Subset::gather(const Dense& x, Listed rows) {
    const auto is_gap = [](size_t a, size_t b) { return b != a + 1; };
    if (std::adjacent_find(rows.begin(), rows.end(), is_gap) == rows.end())
        return slice(x, {*rows.data, *rows.data + rows.size}, {0, x.cols});

    const size_t size = size_of(x.element), row_bytes = x.cols * size,
                 column_bytes = rows.size * size;
    const auto step = static_cast<ptrdiff_t>(size);
    std::byte* out = allocate(rows.size * row_bytes);
    if (x.col_byte_stride == step && x.cols > 1) {
        for (size_t i = 0; i < rows.size; ++i)
            std::memcpy(out + i * row_bytes, advance(x.data, rows.data[i], x.row_byte_stride),
                        row_bytes);
        return {out, rows.size, x.cols, static_cast<ptrdiff_t>(row_bytes), step, x.element};
    }
    for (size_t j = 0; j < x.cols; ++j) pick(column(x, j), rows, out + j * column_bytes);
    return {out, rows.size, x.cols, step, static_cast<ptrdiff_t>(column_bytes), x.element};
}

/// Each run of rows from one batch becomes a batch, since those may differ in their types.
Columns Subset::gather(const Columns& x, Listed rows) {
    if (x.cols == 0) return {nullptr, rows.size, 0};
    Indices starts{0}, places;
    for (size_t b = 0; b < x.batches; ++b)
        starts.push_back(starts.back() + x.columns[b * x.cols].size);
    for (const size_t* row = rows.begin(); row != rows.end();) {
        const auto end = std::upper_bound(starts.begin(), starts.end(), *row);
        const Vector* batch = x.columns + static_cast<size_t>(end - starts.begin() - 1) * x.cols;
        for (places.clear(); row != rows.end() && *row >= end[-1] && *row < *end; ++row)
            places.push_back(*row - end[-1]);

        constexpr size_t widest = size_of({Type::doubled});
        size_t bytes = 0;
        for (size_t j = 0; j < x.cols; ++j)
            bytes += round_up(places.size() * size_of(batch[j].element), widest);
        std::byte* out = allocate(bytes);
        for (size_t j = 0; j < x.cols; ++j) {
            pick(batch[j], {places.data(), places.size()}, out);
            columns_.push_back(packed_vector(out, places.size(), batch[j].element));
            out += round_up(places.size() * size_of(batch[j].element), widest);
        }
    }
    return {columns_.data(), rows.size, x.cols, columns_.size() / x.cols};
}

Sparse Subset::gather(const Sparse& x, Listed rows) {
    Indices entries, offsets{0};
    for (const size_t row : rows) {
        const Range own = entries_of(x, row);
        for (size_t e = own.begin; e < own.end; ++e) entries.push_back(e);
        offsets.push_back(entries.size());
    }
    const auto picked = [&](const Vector& from) {
        std::byte* out = allocate(entries.size() * size_of(from.element));
        pick(from, {entries.data(), entries.size()}, out);
        return packed_vector(out, entries.size(), from.element);
    };
    return csr(picked(x.values), picked(x.indices), std::move(offsets), rows.size, x.cols);
}

/// A counting sort of the entries, by their rows.
Subset::Subset(Data all, const Sparse& by_columns) : data(std::move(all)) {
    const Sparse& x = by_columns;
    const auto for_entries = [&](auto visit) {
        for (size_t j = 0; j < x.cols; ++j) {
            const Range own = entries_of(x, j);
            for (size_t e = own.begin; e < own.end; ++e)
                visit(std::min(index_at(x.indices, e), x.rows - 1), j, e);
        }
    };
    Indices offsets(x.rows + 2);
    for_entries([&](size_t i, size_t /*j*/, size_t /*e*/) { ++offsets[i + 2]; });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const size_t count = offsets.back();
    Indices columns(count + 1);
    std::byte* values = allocate((count + 1) * size_of(x.values.element));
    with_size(x.values.element, [&](auto size) {
        for_entries([&](size_t i, size_t j, size_t e) {
            const size_t place =
                std::min(offsets[i + 1]++, count);  // whatever another thread does to X
            columns[place] = j;
            std::memcpy(values + place * size, advance(x.values.data, e, x.values.byte_stride),
                        size);
        });
    });
    offsets.pop_back();
    columns.pop_back();
    data.x = csr(packed_vector(values, count, x.values.element), std::move(columns),
                 std::move(offsets), x.rows, x.cols);
}

}  // namespace ridgeloss::detail
