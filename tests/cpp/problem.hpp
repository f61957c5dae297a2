// A random problem in every layout, and its results by the plain formula. Every array is allocated
// at its exact size, so that AddressSanitizer sees any access past the end.
#pragma once

#include <cstdint>
#include <random>
#include <ridgeloss/ridgeloss.hpp>

#include "check.hpp"

namespace rl = ridgeloss;
using std::size_t;

struct Results {
    Numbers loss, gradient;

    bool operator==(const Results& other) const {
        return loss == other.loss && gradient == other.gradient;
    }
};

struct Problem {
    size_t n, m, k;
    Numbers by_row, by_column, w, y, weights, factors, alpha, intercept;
    std::vector<float> floats;
    std::vector<std::int8_t> bytes;
    std::vector<rl::Vector> table;
    struct {
        Numbers values;
        std::vector<int> indices, offsets;
    } csr;
    struct {
        std::vector<float> values;
        std::vector<size_t> indices, offsets;
    } csc;

    Problem(size_t rows, size_t cols, size_t columns) : n(rows), m(cols), k(columns) {
        std::mt19937 random(static_cast<unsigned>(n * 1000 + m));
        const auto draw = [&](size_t size, double low, double step) {
            Numbers values(size);
            for (double& v : values) v = low + step * static_cast<double>(random() % 7);
            return values;
        };
        by_row = draw(n * m, -3, 1);
        w = draw(m * k, -1, 0.3);
        y = draw(n * k, -2, 0.7);
        weights = draw(n, 0.1, 0.3);
        factors = draw(m, 0, 0.3);
        alpha = draw(k, 0, 0.1);
        intercept = draw(k, -1, 0.4);

        by_column.resize(n * m);
        floats.resize(n * m);
        bytes.resize(n * m);
        for (size_t e = 0; e < n * m; ++e) {
            const size_t transposed = e % m * n + e / m;
            by_column[transposed] = by_row[e];
            floats[transposed] = static_cast<float>(by_row[e]);
            bytes[e] = static_cast<std::int8_t>(by_row[e]);
        }
        for (const auto& [begin, end] : {std::pair<size_t, size_t>{0, n / 3}, {n / 3, n}}) {
            for (size_t j = 0; j < m; ++j) {
                table.push_back(j % 2 ? rl::Vector(&floats[j * n + begin], end - begin)
                                      : rl::Vector(&by_column[j * n + begin], end - begin));
            }
        }
        sparsify(by_row, n, m, csr);
        sparsify(floats, m, n, csc);
    }

    /// With each line's entries in reverse order.
    template <class T, class Arrays>
    static void sparsify(const std::vector<T>& x, size_t lines, size_t length, Arrays& to) {
        using Index = typename decltype(to.indices)::value_type;
        to.offsets.push_back(0);
        for (size_t line = 0; line < lines; ++line) {
            for (size_t i = length; i-- > 0;) {
                if (x[line * length + i] == 0) continue;
                to.values.push_back(x[line * length + i]);
                to.indices.push_back(static_cast<Index>(i));
            }
            to.offsets.push_back(static_cast<Index>(to.values.size()));
        }
        to.values.shrink_to_fit();
        to.indices.shrink_to_fit();
    }

    [[nodiscard]] std::vector<rl::Matrix> layouts() const {
        return {rl::row_major(by_row.data(), n, m),
                rl::column_major(by_column.data(), n, m),
                rl::column_major(floats.data(), n, m),
                rl::row_major(bytes.data(), n, m),
                rl::Columns{table.data(), n, m, 2},
                rl::csr(csr.values, csr.indices, csr.offsets, n, m),
                rl::csc(csc.values, csc.indices, csc.offsets, n, m)};
    }

    /// Calls `test(x)` for each layout, as a named case.
    template <class Test>
    void in_every_layout(Test test) const {
        const char* names[] = {"rows", "columns", "float columns", "int8 rows", "table",
                               "CSR",  "CSC"};
        const std::vector<rl::Matrix> all = layouts();
        for (size_t i = 0; i < all.size(); ++i) {
            const Case named(std::to_string(n) + " x " + std::to_string(m) + ", " +
                             std::to_string(k) + " models, " + names[i]);
            test(all[i]);
        }
    }

    [[nodiscard]] rl::Data data(const rl::Matrix& x) const {
        return {x, rl::row_major(y.data(), n, k), weights};
    }

    [[nodiscard]] Results evaluate(const rl::Data& rows,
                                   const rl::Execution& execution = {}) const {
        Results results{Numbers(k), Numbers((m + 1) * k)};
        const rl::Model model{rl::row_major(w.data(), m, k), alpha, intercept, factors};
        rl::evaluate(rows, model, results.loss, results.gradient, execution);
        return results;
    }

    [[nodiscard]] Results expected() const {
        Results results{Numbers(k), Numbers((m + 1) * k)};
        double total = 0;
        for (const double weight : weights) total += weight;
        for (size_t c = 0; c < k; ++c) {
            for (size_t i = 0; i < n; ++i) {
                double r = intercept[c] - y[i * k + c];
                for (size_t j = 0; j < m; ++j) r += by_row[i * m + j] * w[j * k + c];
                const double share = weights[i] / total * r;
                results.loss[c] += share * r;
                for (size_t j = 0; j < m; ++j)
                    results.gradient[j * k + c] += 2 * share * by_row[i * m + j];
                results.gradient[m * k + c] += 2 * share;
            }
            for (size_t j = 0; j < m; ++j) {
                results.loss[c] += alpha[c] * factors[j] * w[j * k + c] * w[j * k + c];
                results.gradient[j * k + c] += 2 * alpha[c] * factors[j] * w[j * k + c];
            }
        }
        return results;
    }
};

inline bool close(const Results& actual, const Results& expected) {
    return close(actual.loss, expected.loss) && close(actual.gradient, expected.gradient);
}
