// All that these tests need of a framework, so that they build wherever the library does.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

using Numbers = std::vector<double>;

inline std::vector<std::pair<const char*, void (*)()>> all_tests;

#define TEST(name)                                                                         \
    static void name();                                                                    \
    [[maybe_unused]] static const auto name##_added = all_tests.emplace_back(#name, name); \
    static void name()

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

inline void check(bool holds, const char* text, int line) {
    if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + text);
}

inline bool close(const Numbers& actual, const Numbers& expected) {
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::abs(value));
    return std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                      [&](double a, double b) { return std::abs(a - b) <= 1e-11 * largest; });
}

/// Whether `call` throws an Error whose message contains `text`.
template <class Error = std::invalid_argument, class Call>
bool throws(const std::string& text, Call call) {
    try {
        call();
    } catch (const Error& error) {
        return std::string(error.what()).find(text) != std::string::npos;
    }
    return false;
}
