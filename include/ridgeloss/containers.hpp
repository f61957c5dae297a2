// Recognises the containers of other libraries by their members, so that none need be included.
#pragma once

#include <functional>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace ridgeloss::containers {

template <bool Condition>
using If = std::enable_if_t<Condition, int>;

template <template <class> class Member, class C, class = void>
inline constexpr bool has = false;
template <template <class> class Member, class C>
inline constexpr bool has<Member, C, std::void_t<Member<C>>> = true;

template <class C>
using Pointer = decltype(std::data(std::declval<C&>()));
template <class C>
using Numbers = std::enable_if_t<std::is_arithmetic_v<std::remove_pointer_t<Pointer<C>>> &&
                                     std::is_pointer_v<Pointer<C>>,
                                 decltype(std::size(std::declval<C&>()))>;
template <class C>
using Doubles = std::enable_if_t<std::is_same_v<Pointer<C>, double*>>;
template <class C>
using EigenStrides = decltype(std::declval<C&>().rowStride() + std::declval<C&>().colStride());
template <class C>
using Stride = decltype(std::declval<C&>().stride());
template <class C>
using Strides = decltype(std::declval<C&>().strides());
template <class C>
using Rows = decltype(std::declval<C&>().rows());
template <class C>
using EigenSparse = decltype(std::declval<C&>().innerNonZeroPtr());

template <class C>
using Nested = decltype(std::declval<C&>().nestedExpression().data());
template <class C>
using RowIndices = decltype(std::declval<C&>().rowIndices());
template <class C>
using Characters = typename C::traits_type;
template <class C>
using Length = typename std::tuple_size<C>::type;
template <class C>
using Item = std::remove_cv_t<std::remove_pointer_t<Pointer<C>>>;
template <class C>
using Arrays =
    std::void_t<Numbers<Item<C>>, Length<Item<C>>, decltype(std::size(std::declval<C&>()))>;
template <class C>
using Chars = std::enable_if_t<std::is_same_v<Item<C>, char>>;

/// A string, or an array of plain char.
template <class C>
inline constexpr bool is_text =
    has<Characters, C> || (has<Chars, const C> && (std::is_array_v<C> || has<Length, C>));

/// Eigen's matrices, arrays, maps and blocks.
template <class C>
inline constexpr bool is_strided = has<Numbers, C> && has<EigenStrides, C>;

/// data() and size(), with no sign that the numbers may lie apart.
template <class C>
inline constexpr bool is_contiguous = has<Numbers, C> && !has<EigenStrides, C> && !has<Stride, C> &&
                                      !has<Strides, C> && !has<Rows, C>;

/// Whether an Eigen object's cells lie where its strides say. Its reshaped and indexed views can
/// report others.
template <class C>
bool has_true_strides(const C& x) {
    if constexpr (has<Nested, const C>) {
        const auto& whole = x.nestedExpression();
        const auto cell = [](const auto& of, auto i, auto j) {
            return i * of.rowStride() + j * of.colStride();
        };
        if (x.size() == 0) return true;
        if (!has_true_strides(whole)) return false;
        const auto i = x.rows() - 1, j = x.cols() - 1;
        if constexpr (has<RowIndices, const C>) {
            const auto agrees = [&](auto row, auto col) {
                return x.data() - whole.data() + cell(x, row, col) ==
                       cell(whole, x.rowIndices()[row], x.colIndices()[col]);
            };
            return agrees(i, 0) && agrees(0, j) && agrees(i, j);
        } else if (x.size() == whole.size()) {  // the same cells, in another shape
            const auto span = cell(whole, whole.rows() - 1, whole.cols() - 1);
            const bool keeps_shape = x.rows() == whole.rows() || x.rows() == whole.cols();
            return cell(x, i, j) == span &&
                   (keeps_shape || span == x.size() - 1 || whole.rows() == 1 || whole.cols() == 1);
        }
    }
    return true;
}

template <class C>
const C& checked(const C& x) {
    if (has_true_strides(x)) return x;  // NOLINT(bugprone-return-const-ref-from-parameter)
    throw std::invalid_argument(
        "this view of Eigen's reports strides that are not its own: pass its .eval(), or write to "
        "a matrix");
}

/// Whether the numbers end with the container, as a vector's or an array's do, but not a span's.
template <class C>
bool owns_numbers([[maybe_unused]] const C& container) {
    if constexpr (!std::is_trivially_destructible_v<C>) {
        return true;
    } else if constexpr (has<Numbers, const C> || has<Arrays, const C>) {
        const std::less<const void*> before;  // NOLINT(modernize-use-transparent-functors)
        const void* first = std::data(container);
        return !before(first, &container) && before(first, &container + 1);
    } else {
        return false;
    }
}

template <class C>
bool owns_numbers(const std::optional<C>& container) {
    return container && owns_numbers(*container);
}

}  // namespace ridgeloss::containers
