#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace ridgeloss::detail {

/// Asks for huge pages where `bytes` spans one. Such buffers are indexed at random, and with small
/// pages each access misses the TLB.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Uninitialised plain data, aligned to a cache line. A little lies in the object itself, so that a
/// small call allocates nothing.
template <class T>
class BufferOf {
public:
    static constexpr std::size_t inline_size = 2048 / sizeof(T);

    // Not defaulted: value-initialisation would clear the inline storage.
    BufferOf() {}  // NOLINT(modernize-use-equals-default)
    BufferOf(BufferOf&& other) noexcept { *this = std::move(other); }
    BufferOf& operator=(BufferOf&& other) noexcept {
        heap_ = std::move(other.heap_);
        aligned_ = std::exchange(other.aligned_, nullptr);
        size_ = std::exchange(other.size_, 0);
        if (!heap_) std::copy_n(other.inline_, size_, inline_);
        return *this;
    }

    /// Makes room for `size` elements. What the buffer held is lost if it has to grow.
    T* reserve(std::size_t size) {
        if (size > size_) {
            if (size > inline_size) allocate(size);
            size_ = size;
        }
        return data();
    }

    T* zeros(std::size_t size) {
        // A fixed size is a few plain stores, which unlike memset's can be read back at once.
        constexpr std::size_t few = (line + sizeof(T) - 1) / sizeof(T);
        if (size <= few) {
            std::fill_n(reserve(size), few, T{});
        } else {
            std::fill_n(reserve(size), size, T{});
        }
        return data();
    }

    [[nodiscard]] T* data() { return aligned_ ? aligned_ : inline_; }
    [[nodiscard]] const T* data() const { return aligned_ ? aligned_ : inline_; }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    static constexpr std::size_t line = 64;

    void allocate(std::size_t size) {
        // Aligned by hand, since glibc's aligned allocation reuses freed blocks poorly.
        heap_.reset(new std::byte[size * sizeof(T) + line]);
        const auto misaligned = reinterpret_cast<std::uintptr_t>(heap_.get()) % line;
        aligned_ = reinterpret_cast<T*>(heap_.get() + line - misaligned);
        prefer_huge_pages(aligned_, size * sizeof(T));
    }

    alignas(line) T inline_[inline_size];
    T* aligned_ = nullptr;  // in heap_
    std::unique_ptr<std::byte[]> heap_;
    std::size_t size_ = 0;
};

using Buffer = BufferOf<double>;

}  // namespace ridgeloss::detail
