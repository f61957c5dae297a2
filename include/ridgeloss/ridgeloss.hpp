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

#include "ridgeloss/export.hpp"
#include "ridgeloss/output.hpp"
#include "ridgeloss/version.hpp"
#include "ridgeloss/views.hpp"

namespace ridgeloss {

namespace detail {
class Stream;
}

struct Execution {
    /// The most threads to use, the caller's among them. With 1, none is ever started.
    std::size_t threads = 1;
    /// Asked every few milliseconds, on the caller's thread. True ends the call with Stopped.
    std::function<bool()> stop{};
};

// ---- One vector of weights ----

struct Options {
    std::size_t threads = 1;                       ///< as in Execution
    std::function<bool()> stop{};                  ///< as in Execution
    double intercept = 0;                          ///< b
    Kept<std::optional<Vector>> sample_weight{};   ///< s, n numbers; all 1 if absent
    Kept<std::optional<Vector>> penalty_factor{};  ///< f, m numbers; all 1 if absent

    /// Throws if more than `threads` and `stop` is set, which the general form would ignore.
    RIDGELOSS_API operator Execution() const;
};

/// `w` holds m numbers, or m + 1 with the intercept last in place of `options.intercept`.
[[nodiscard]] RIDGELOSS_API double ridge_loss(const Matrix& x, const Vector& w, const Vector& y,
                                              double alpha, const Options& options = {});

/// The loss and its gradient, in one pass over X. `gradient` holds as many numbers as `w`, or m + 1
/// to get the derivative by the intercept last, or none to get the loss alone.
RIDGELOSS_API double value_and_grad(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                                    const Output& gradient, const Options& options = {});

/// The Hessian times `v`. Both `v` and `product` hold m numbers, or m + 1 with the intercept last;
/// `options.intercept` plays no part.
RIDGELOSS_API void hessp(const Matrix& x, const Vector& v, double alpha, const Output& product,
                         const Options& options = {});

// ---- The general form: many columns of weights, and compressed data ----

/// What rows made by compress() carry besides X and y.
struct Compression {
    Kept<Vector> intercept_column{};  ///< takes the place of the column of ones
    double total_weight = 0;          ///< of the original rows
    /// The means of [X y] in doubled precision, and what earlier roundings have left in each
    /// column. Empty for rows that were filled in by hand, which then keep fewer digits beside
    /// offsets.
    Kept<Vector> centring{};
};

struct Data {
    Kept<Matrix> x{};
    /// n x 1, or n x k for a target per column of w. Absent, it is zero, which makes the gradient
    /// at (w, b) the Hessian times (w, b). A row vector is one target, unless X has one row.
    Kept<std::optional<Dense>> y{};
    Kept<std::optional<Vector>> sample_weight{};
    std::optional<Compression> compression{};
};

struct Model {
    Kept<Dense> w{};  ///< m x k, or (m + 1) x k with a last row in place of `intercept`
    PerColumn alpha{};
    PerColumn intercept{};
    Kept<std::optional<Vector>> penalty_factor{};
};

/// Writes k losses, and a gradient of m x k numbers, or (m + 1) x k with the intercept's row last.
/// A flat gradient is row-major, and so is refused beside a column-major w of several columns.
/// The gradient may be left empty, and without a y so may the loss. Returns the sum of the sample
/// weights, by which the results for separate sets of rows can be averaged.
RIDGELOSS_API double evaluate(const Data& data, const Model& model, const Output& loss,
                              const Output& gradient = {}, const Execution& execution = {});

// ---- Fitting ----

/// What is minimised, besides the data.
struct Objective {
    PerColumn alpha{};
    bool fit_intercept = false;
    Kept<std::optional<Vector>> penalty_factor{};
};

/// Writes the weights of least loss: m x k numbers, or (m + 1) x k with the intercept's row last,
/// for k targets or k alphas. A flat theta is for one model. Among ties, those of least penalty and
/// then the shortest.
RIDGELOSS_API void minimize(const Data& data, const Objective& objective, const Output& theta,
                            const Execution& execution = {});

struct Fit {
    std::vector<double> weights{};
    double intercept = 0;  ///< zero unless it was fitted

    [[nodiscard]] RIDGELOSS_API double predict(const Vector& row) const;
    [[nodiscard]] double predict(std::initializer_list<double> row) const {
        return predict(Vector(row));
    }
};

/// minimize(), for one target and one alpha.
[[nodiscard]] RIDGELOSS_API Fit minimizer(const Data& data, const Objective& objective,
                                          const Execution& execution = {});

/// Writes X w + b, one number for each row.
RIDGELOSS_API void predict(const Matrix& x, const Fit& fit, const Output& predictions,
                           const Execution& execution = {});

// ---- Cross-validation ----

/// Which rows are held out together.
class Folds {
public:
    /// Each row alone: leave-one-out.
    Folds() = default;

    /// So many runs of consecutive rows, of which the first are the longer ones.
    template <class Count,
              containers::If<std::is_integral_v<Count> && !std::is_same_v<Count, bool>> = 0>
    explicit Folds(Count count) : count_(static_cast<std::size_t>(count)) {
        if (count < 2)
            throw std::invalid_argument("folds must be at least 2, not " + std::to_string(count));
    }

    /// A number for each row. Rows with the same one are a fold.
    template <class V, containers::If<std::is_convertible_v<V, Vector>> = 0>
    explicit Folds(V&& labels)
        : labels_(std::forward<V>(labels)) {
    }  // NOLINT(bugprone-forwarding-reference-overload): Folds is no Vector

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] const std::optional<Vector>& labels() const { return labels_; }

private:
    std::size_t count_ = 0;
    Kept<std::optional<Vector>> labels_;
};

/// Writes the weighted mean squared error of each row under the minimiser without its fold: A x k
/// numbers, for the A alphas of `grid` and k targets. Flat, it is for one target. Every fit keeps
/// the total penalty of the whole data.
RIDGELOSS_API void cross_validate(const Data& data, const Objective& grid, const Folds& folds,
                                  const Output& errors, const Execution& execution = {});

/// Writes those predictions: n x k numbers, where minimize() has k columns.
RIDGELOSS_API void cross_val_predict(const Data& data, const Objective& objective,
                                     const Folds& folds, const Output& predictions,
                                     const Execution& execution = {});

// ---- Compression and streaming ----

struct Compressed;

/// Compresses the rows of all `parts` together, into a triangular factor. Parts may be empty or
/// weigh nothing.
[[nodiscard]] RIDGELOSS_API Compressed compress(const std::vector<Data>& parts,
                                                const Execution& execution = {});

/// At most m + 2 rows that have the same loss as the data they came from, for every model. An empty
/// one takes its shape from the first rows. A member function that throws leaves the loss as it
/// was. Once one has been called, the fields are only to be read.
struct Compressed {
    std::size_t rows = 0;
    std::size_t features = 0;
    std::size_t targets = 0;
    double total_weight = 0;
    std::vector<double> values{};  ///< column-major: the intercept's column, X, y

    /// A view for evaluate(), or for compress() to merge with more rows. Like a vector's iterators,
    /// it is good until the next change.
    [[nodiscard]] RIDGELOSS_API Data data() const&;
    void data() const&& = delete;  // the view would outlive the numbers

    /// Takes one row, in O(m^2). The first call allocates, and later ones only for numbers past
    /// 2^900.
    RIDGELOSS_API void add_row(const Vector& x, const Vector& y, double weight = 1);
    void add_row(const Vector& x, double y, double weight = 1) {
        add_row(x, Vector(&y, 1), weight);
    }

    void add_row(std::initializer_list<double> x, double y, double weight = 1) {
        add_row(Vector(x), y, weight);
    }
    void add_row(std::initializer_list<double> x, const Vector& y, double weight = 1) {
        add_row(Vector(x), y, weight);
    }
    void add_row(std::initializer_list<double> x, std::initializer_list<double> y,
                 double weight = 1) {
        add_row(Vector(x), Vector(y), weight);
    }

    /// Takes many rows, as compress() does: faster for each row, but it allocates.
    RIDGELOSS_API void add(const Data& more, const Execution& execution = {});
    template <class Other, containers::If<std::is_base_of_v<Compressed, Other>> = 0>
    void add(const Other& more, const Execution& execution = {}) {
        if (more.rows > 0) add(more.data(), execution);
    }

    /// Multiplies the weight of all rows so far by a factor from 0 to 1. What decays to the bottom
    /// of double's range becomes zero.
    RIDGELOSS_API void forget(double factor);

    /// minimize(), in O(m^3) for each model. After add_row() it allocates only where the penalised
    /// columns are close to dependent.
    RIDGELOSS_API void solve(const Objective& objective, const Output& theta);

    /// Plain numbers, the first of them a format version, from which load() goes on bit for bit in
    /// this and every later release.
    [[nodiscard]] RIDGELOSS_API std::vector<double> save() const;
    /// Throws std::invalid_argument for numbers of another size or version, or that are not finite.
    [[nodiscard]] RIDGELOSS_API static Compressed load(const Vector& numbers);

    /// For the library alone.
    class Workspace {
        friend struct Compressed;
        friend class detail::Stream;
        friend Compressed compress(const std::vector<Data>& parts, const Execution& execution);
        static Compressed read(const Vector& saved);

        std::vector<double> centring_;  // as in Compression
        std::vector<double> lows_;      // what add_row() and forget() have rounded off `values`
        std::vector<double> scratch_;
        double weight_remainder_ = 0;  // what total_weight has rounded off
        bool can_rotate_ = false;      // `values` is a whole triangle, far from overflow
    } workspace{};
};

/// Throws as compress() would if an X of this size needs a factor of more than 2^30 numbers.
RIDGELOSS_API void check_compressible(std::size_t rows, std::size_t cols);

/// The functions above, for the rows that were compressed. These hold their own sample weights.
[[nodiscard]] RIDGELOSS_API double ridge_loss(const Compressed& rows, const Vector& w, double alpha,
                                              const Options& options = {});
RIDGELOSS_API double value_and_grad(const Compressed& rows, const Vector& w, double alpha,
                                    const Output& gradient, const Options& options = {});
RIDGELOSS_API void hessp(const Compressed& rows, const Vector& v, double alpha,
                         const Output& product, const Options& options = {});
[[nodiscard]] RIDGELOSS_API Fit minimizer(const Compressed& rows, const Objective& objective,
                                          const Execution& execution = {});

namespace detail {
RIDGELOSS_API double loss_of_fit(const Matrix& x, const Fit& fit, const Vector& y, double alpha,
                                 const Options& options);
RIDGELOSS_API double loss_of_fit(const Compressed& rows, const Fit& fit, double alpha,
                                 const Options& options);
}  // namespace detail

/// The loss of a Fit, with its own intercept. They are templates, so that braces still mean a
/// Vector.
template <class F, containers::If<std::is_base_of_v<Fit, F>> = 0>
[[nodiscard]] double ridge_loss(const Matrix& x, const F& fit, const Vector& y, double alpha,
                                const Options& options = {}) {
    return detail::loss_of_fit(x, fit, y, alpha, options);
}
template <class F, containers::If<std::is_base_of_v<Fit, F>> = 0>
[[nodiscard]] double ridge_loss(const Compressed& rows, const F& fit, double alpha,
                                const Options& options = {}) {
    return detail::loss_of_fit(rows, fit, alpha, options);
}

// ---- Errors and configuration ----

/// A number that is NaN, infinite, or negative where it may not be, and where it was found.
struct RIDGELOSS_API BadValue : std::invalid_argument {
    BadValue(const std::string& message, const char* name, std::size_t i, std::size_t j, double bad)
        : std::invalid_argument(message), argument(name), row(i), column(j), value(bad) {}

    const char* argument;  ///< "X", "y", "w", "alpha", "sample_weight" and so on
    std::size_t row;
    std::size_t column;
    double value;
};

/// There are no rows, or they weigh nothing. The values that there are have been checked.
struct RIDGELOSS_API NoWeight : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

/// Execution::stop returned true.
struct RIDGELOSS_API Stopped : std::runtime_error {
    Stopped() : std::runtime_error("the call was stopped") {}
};

/// "avx512", "avx2" or "baseline": the best that the CPU has, capped by the environment variable
/// RIDGELOSS_ISA.
[[nodiscard]] RIDGELOSS_API const char* instruction_set();

}  // namespace ridgeloss
