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

/// While it lives, a failed check also says which case it was in.
struct Case {
    static inline std::string current;
    std::string outer = current;

    explicit Case(const std::string& name) { current += " [" + name + "]"; }
    ~Case() { current = outer; }
};

inline void check(bool holds, const char* text, int line) {
    if (!holds)
        throw std::logic_error("line " + std::to_string(line) + ": " + text + Case::current);
}

inline bool close(const Numbers& actual, const Numbers& expected, double tolerance = 1e-11) {
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::abs(value));
    return std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                      [&](double a, double b) { return std::abs(a - b) <= tolerance * largest; });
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
