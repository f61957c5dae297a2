#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "ridgeloss/containers.hpp"

namespace ridgeloss {

namespace containers {

/// Views that share what they need kept alive, so that a copy is as good as the original.
template <class T>
inline constexpr bool is_shared_view = false;

template <class T>
struct Unwrapped {
    using Type = T;
};
template <class T>
struct Unwrapped<std::optional<T>> {
    using Type = T;
};

}  // namespace containers

/// A view in a struct, which may outlive the statement that set it. It borrows from a named
/// container, but takes a temporary one over, so that it cannot dangle. Use it as a View.
template <class View>
class Kept : public View {
    using Plain = typename containers::Unwrapped<View>::Type;

public:
    // Not defaulted: value-initialisation would clear all of an empty optional.
    Kept() {}  // NOLINT(modernize-use-equals-default)
    Kept(const Plain& view) : View(view) {}

    template <class Source, containers::If<!std::is_same_v<std::decay_t<Source>, Kept>> = 0,
              containers::If<std::is_convertible_v<Source, View>> = 0>
    Kept(Source&& source) : View(std::as_const(source)) {
        using Container = std::remove_cv_t<Source>;  // a reference, unless it is a temporary
        if constexpr (std::is_class_v<Container> && !containers::is_shared_view<Container>) {
            if (!containers::owns_numbers(source)) return;
            const auto moved = std::make_shared<const Container>(std::forward<Source>(source));
            View::operator=(View(*moved));
            owner_ = moved;
        }
    }

    /// As `{pointer, size}`.
    template <class First, class... Rest,
              containers::If<(sizeof...(Rest) > 0) &&
                             std::is_constructible_v<Plain, const First*, Rest...>> = 0>
    Kept(const First* first, Rest... rest) : View(Plain(first, rest...)) {}

    // An optional's own would leave the owner behind.
    template <class... Arguments>
    Plain& emplace(Arguments&&... arguments) {
        if constexpr (sizeof...(Arguments) == 1) {
            *this = Kept(std::forward<Arguments>(arguments)...);
        } else {
            *this = Kept(Plain(std::forward<Arguments>(arguments)...));
        }
        return **this;
    }
    void swap(Kept& other) noexcept { std::swap(*this, other); }

    /// Null if the numbers are borrowed.
    [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }

private:
    std::shared_ptr<const void> owner_;
};

}  // namespace ridgeloss
