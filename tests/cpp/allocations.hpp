// The tests replace operator new, to count its calls and to make one fail.
#pragma once

#include <atomic>

inline std::atomic<long> allocations{0};
inline std::atomic<long> failing_allocation{-1};
