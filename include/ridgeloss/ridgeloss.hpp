// The ridge regression loss of an n x m matrix X,
//
//     L(w, b) = sum_i s_i (x_i . w + b - y_i)^2 / sum_i s_i  +  alpha sum_j f_j w_j^2
//
// Checks are always on: bad sizes and values throw std::invalid_argument, and a result beyond the
// range of double throws std::overflow_error. Every function may be called from many threads at
// once, and gives the same bits for any thread count.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "ridgeloss/views.hpp"

namespace ridgeloss {

struct Execution {
    /// The most threads to use, the caller's among them. With 1, none is ever started.
    std::size_t threads = 1;
    /// Asked every few milliseconds, on the caller's thread. True ends the call with Stopped.
    std::function<bool()> stop{};
};

// ---- One vector of weights ----

struct Options : Execution {
    double intercept = 0;                    ///< b
    std::optional<Vector> sample_weight{};   ///< s, n numbers; all 1 if absent
    std::optional<Vector> penalty_factor{};  ///< f, m numbers; all 1 if absent
};

[[nodiscard]] double ridge_loss(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                                const Options& options = {});

/// The loss and its gradient, in one pass over X. `gradient` holds m numbers, or m + 1 to get the
/// derivative by the intercept last.
double value_and_grad(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                      Output gradient, const Options& options = {});

/// The Hessian times `v`. Both `v` and `product` hold m numbers, or m + 1 with the intercept last;
/// `options.intercept` plays no part.
void hessp(const Matrix& x, const Vector& v, double alpha, Output product,
           const Options& options = {});

// ---- The general form: many columns of weights, and compressed data ----

/// What rows made by compress() carry besides X and y.
struct Compression {
    Vector intercept_column{};  ///< takes the place of the column of ones
    double total_weight = 0;    ///< of the original rows
};

struct Data {
    Matrix x{};
    /// n x 1, or n x k for a target per column of w. Absent, it is zero, which makes the gradient
    /// at (w, b) the Hessian times (w, b).
    std::optional<Dense> y{};
    std::optional<Vector> sample_weight{};
    std::optional<Compression> compression{};
};

struct Model {
    Dense w{};  ///< m x k
    PerColumn alpha{};
    PerColumn intercept{};
    std::optional<Vector> penalty_factor{};
};

/// Writes k losses, and a row-major gradient of m x k numbers, or (m + 1) x k with the intercept's
/// row last. The gradient may be left empty, and without a y so may the loss. Returns the sum of
/// the sample weights, by which the results for separate sets of rows can be averaged.
double evaluate(const Data& data, const Model& model, Output loss, Output gradient = {},
                const Execution& execution = {});

/// What is minimised, besides the data.
struct Objective {
    PerColumn alpha{};
    bool fit_intercept = false;
    std::optional<Vector> penalty_factor{};
};

/// Writes the weights of least loss, laid out as a gradient: m x k numbers, or (m + 1) x k with an
/// intercept, for k targets or k alphas. Among ties, those of least penalty and then the shortest.
void minimize(const Data& data, const Objective& objective, Output theta,
              const Execution& execution = {});

/// At most m + 2 rows that have the same loss as the data they came from, for every model.
struct Compressed {
    std::size_t rows = 0;
    std::size_t features = 0;
    std::size_t targets = 0;
    double total_weight = 0;
    std::vector<double> values{};  ///< column-major: the intercept's column, X, y

    /// A view for evaluate(), or for compress() to merge with more rows.
    [[nodiscard]] Data data() const&;
    void data() const&& = delete;  // the view would outlive the numbers
};

/// Compresses the rows of all `parts` together, into a triangular factor. Parts may be empty or
/// weigh nothing.
[[nodiscard]] Compressed compress(const std::vector<Data>& parts, const Execution& execution = {});

/// Throws as compress() would if an X of this size needs a factor of more than 2^30 numbers.
void check_compressible(std::size_t rows, std::size_t cols);

// ---- Errors and configuration ----

/// A number that is NaN, infinite, or negative where it may not be, and where it was found.
struct BadValue : std::invalid_argument {
    BadValue(const std::string& message, const char* name, std::size_t i, std::size_t j, double bad)
        : std::invalid_argument(message), argument(name), row(i), column(j), value(bad) {}

    const char* argument;  ///< "X", "y", "w", "alpha", "sample_weight" and so on
    std::size_t row;
    std::size_t column;
    double value;
};

/// There are no rows, or they weigh nothing. The values that there are have been checked.
struct NoWeight : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

/// Execution::stop returned true.
struct Stopped : std::runtime_error {
    Stopped() : std::runtime_error("the call was stopped") {}
};

/// "avx512", "avx2" or "baseline": the best that the CPU has, capped by the environment variable
/// RIDGELOSS_ISA.
[[nodiscard]] const char* instruction_set();

}  // namespace ridgeloss
