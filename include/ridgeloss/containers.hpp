// Recognises the containers of other libraries by their members, so that none need be included.
#pragma once

#include <functional>
#include <iterator>
#include <optional>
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

/// Eigen's matrices, arrays, maps and blocks.
template <class C>
inline constexpr bool is_strided = has<Numbers, C> && has<EigenStrides, C>;

/// data() and size(), with no sign that the numbers may lie apart.
template <class C>
inline constexpr bool is_contiguous = has<Numbers, C> && !has<EigenStrides, C> && !has<Stride, C> &&
                                      !has<Strides, C> && !has<Rows, C>;

/// Whether the numbers end with the container, as a vector's or an array's do, but not a span's.
template <class C>
bool owns_numbers([[maybe_unused]] const C& container) {
    if constexpr (!std::is_trivially_destructible_v<C>) {
        return true;
    } else if constexpr (has<Numbers, const C>) {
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
