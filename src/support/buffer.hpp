#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace ridgeloss::detail {

/// Uninitialised doubles, aligned to a cache line. A few lie in the object itself, so that a small
/// call allocates nothing.
class Buffer {
public:
    static constexpr std::size_t inline_size = 256;

    // Not defaulted: value-initialisation would clear the inline storage.
    Buffer() {}  // NOLINT(modernize-use-equals-default)
    Buffer(Buffer&& other) noexcept { *this = std::move(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        heap_ = std::move(other.heap_);
        size_ = std::exchange(other.size_, 0);
        if (!heap_) std::copy_n(other.inline_, size_, inline_);
        return *this;
    }

    /// Makes room for `size` numbers. What the buffer held is lost if it has to grow.
    double* reserve(std::size_t size) {
        if (size > size_) {
            if (size > inline_size) allocate(size);
            size_ = size;
        }
        return data();
    }

    double* zeros(std::size_t size) {
        // A fixed size is a few plain stores, which unlike memset's can be read back at once.
        constexpr std::size_t few = 8;
        if (size <= few) {
            std::fill_n(reserve(size), few, 0.0);
        } else {
            std::fill_n(reserve(size), size, 0.0);
        }
        return data();
    }

    [[nodiscard]] double* data() {
        // By hand, since glibc's aligned allocation reuses freed blocks poorly.
        const auto misaligned = reinterpret_cast<std::uintptr_t>(heap_.get()) % line;
        return heap_ ? heap_.get() + (line - misaligned) / sizeof(double) : inline_;
    }
    [[nodiscard]] const double* data() const { return const_cast<Buffer*>(this)->data(); }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    static constexpr std::size_t line = 64;

    void allocate(std::size_t size);

    alignas(line) double inline_[inline_size];
    std::unique_ptr<double[]> heap_;
    std::size_t size_ = 0;
};

}  // namespace ridgeloss::detail
