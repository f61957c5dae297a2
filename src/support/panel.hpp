// Making panels, and taking parts of them.
#pragma once

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"
#include "support/numbers.hpp"
#include "support/range.hpp"

namespace ridgeloss::detail {

class Worker;

inline DenseSlice as_slice(ConstPanel panel, size_t length) {
    return {Type::float64, panel.data, static_cast<ptrdiff_t>(panel.stride), panel.count, length};
}

inline double dot(const double* a, const double* b, size_t size) {
    double result[max_lanes];
    Prefetch none{};
    kernels().plain.dots(as_slice({a, 0, 1}, size), {b, 0, 1}, {{result, 0, 1}, Write::replace},
                         none);
    return result[0];
}

inline ConstPanel as_const(Panel panel) {
    return {panel.data, panel.stride, panel.count, panel.low};
}

template <class T>
PanelOf<T> from(PanelOf<T> panel, size_t offset) {
    return {panel.data + offset, panel.stride, panel.count, panel.low};
}

template <class T>
PanelOf<T> select(PanelOf<T> panel, Range which) {
    return {panel.data + which.begin * panel.stride, panel.stride, which.size(), panel.low};
}

template <class T>
PanelOf<T> select(PanelOf<T> panel, size_t c) {
    return select(panel, Range{c, c + 1});
}

template <class T>
T* column(PanelOf<T> panel, size_t c) {
    return panel.data + c * panel.stride;
}

template <class T>
Doubled doubled_at(PanelOf<T> panel, size_t c, size_t i) {
    return {column(panel, c)[i], panel.low > 0 ? column(panel, c)[panel.low + i] : 0};
}

/// Leaves the high part the nearest double.
inline void add_at(Panel panel, size_t c, size_t i, Doubled term) {
    const Doubled sum = doubled_at(panel, c, i) + term, tidy = two_sum(sum.high, sum.low);
    column(panel, c)[i] = tidy.high;
    column(panel, c)[panel.low + i] = tidy.low;
}

/// A stride for columns of `length`: an odd number of cache lines, so that the same place in
/// successive columns never falls in the same cache set.
constexpr size_t padded(size_t length) { return (divide_up(length, max_lanes) | 1) * max_lanes; }

/// The longest column that a Buffer holds without allocating.
constexpr size_t inline_column = Buffer::inline_size - max_lanes;
static_assert(padded(inline_column) <= Buffer::inline_size);

template <class T>
PanelOf<T> low_parts(PanelOf<T> panel) {
    return {panel.data + panel.low, panel.stride, panel.count};
}

template <class T>
PanelOf<T> high_parts(PanelOf<T> panel) {
    return {panel.data, panel.stride, panel.count};
}

inline Dense as_dense(ConstPanel panel, size_t length) {
    return element_strided(panel.data, length, panel.count, 1,
                           static_cast<ptrdiff_t>(panel.stride));
}

inline Panel make_panel(Buffer& buffer, size_t count, size_t length,
                        Precision precision = Precision::plain) {
    const size_t low = precision == Precision::doubled ? padded(length) : 0;
    const size_t stride = padded(length) + low;
    return {buffer.reserve(count * stride), stride, count, low};
}

/// Of whole columns, with their padding and their low parts.
inline void clear(Panel panel) { std::fill_n(panel.data, panel.count * panel.stride, 0.0); }

inline void copy(ConstPanel source, size_t length, Panel out) {
    for (size_t c = 0; c < source.count; ++c) {
        std::copy_n(source.data + c * source.stride, length, out.data + c * out.stride);
    }
    if (source.low > 0 && out.low > 0) copy(low_parts(source), length, low_parts(out));
}

/// Starts as zeros. As a block's result, it merges by adding.
class OwnedPanel {
public:
    OwnedPanel() {}  // NOLINT(modernize-use-equals-default): as for a Buffer
    /// Each column has `room` for this many numbers.
    OwnedPanel(size_t count, size_t room, Precision precision = Precision::plain)
        : count_(count), low_(precision == Precision::doubled ? room : 0), stride_(room + low_) {
        values_.zeros(count * stride_);
    }

    [[nodiscard]] Panel panel() { return {values_.data(), stride_, count_, low_}; }
    [[nodiscard]] ConstPanel panel() const { return {values_.data(), stride_, count_, low_}; }
    [[nodiscard]] double* column(size_t c) { return values_.data() + c * stride_; }
    [[nodiscard]] const double* column(size_t c) const { return values_.data() + c * stride_; }

    /// The same numbers, as one column.
    void flatten() { stride_ *= std::exchange(count_, 1); }

    void merge(const OwnedPanel& other, Worker& /*worker*/) {
        if (low_ == 0) return kernels().add(values_.data(), values_.size(), other.values_.data());
        kernels().add_doubled(values_.data(), values_.size(), other.values_.data(), low_);
    }

private:
    Buffer values_;
    size_t count_ = 0, low_ = 0, stride_ = 0;
};

/// A copy of some columns.
inline OwnedPanel gather(ConstPanel source, size_t length, const Indices& which) {
    OwnedPanel out(which.size(), padded(length),
                   source.low > 0 ? Precision::doubled : Precision::plain);
    for (size_t c = 0; c < which.size(); ++c)
        copy(select(source, which[c]), length, select(out.panel(), c));
    return out;
}

}  // namespace ridgeloss::detail
