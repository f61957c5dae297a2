// A Compressed that changes in place. Rotations serve the usual case without allocating, and leave
// every other to compress() and minimize().
#include <cmath>
#include <limits>

#include "checks/checks.hpp"
#include "stream/solve.hpp"

namespace ridgeloss {
namespace detail {
namespace {

/// No number of rows below this size can make a column's norm overflow.
constexpr double largest_rotated = safe_limit * safe_limit;
constexpr double least_normal = std::numeric_limits<double>::min();

bool are_moderate(const double* values, size_t size) {
    return std::all_of(values, values + size,
                       [](double v) { return std::abs(v) < largest_rotated; });
}

}  // namespace

class Stream {
public:
    explicit Stream(Compressed& rows) : c_(rows), state_(rows.workspace) {
        check_size("Compressed::values", c_.values.size(), "elements", c_.rows * cols(),
                   "its shape", "elements");
    }

    void add_row(const Vector& x, const Vector& y, double weight) {
        check_pointer("x", x);
        check_pointer("y", y);
        check_value("weight", weight, false);
        if (has_shape()) {
            check_size("x", x.size, "elements", c_.features, "the Compressed", "features");
            check_size("y", y.size, "elements", c_.targets, "the Compressed", "targets");
        }
        if (can_rotate() && rotate(x, y, weight)) return;

        find_bad_value("x", x, true);
        find_bad_value("y", y, true);
        check_dimensions("x", 1, x.size);
        check_compressible(x.size + 2, x.size);
        // Rows of zeros fill the factor up to its whole size, so that the next row can be rotated.
        const double zero = 0;
        const size_t missing = c_.rows < x.size + 2 ? x.size + 2 - c_.rows : 0;
        const Data padding{element_strided(&zero, missing, x.size, 0, 0),
                           element_strided(&zero, missing, y.size, 0, 0),
                           Vector(&zero, missing, 0)};
        merge({{transposed(x), transposed(y), Vector(&weight, 1)}, padding}, {});
    }

    void merge(std::vector<Data> parts, const Execution& execution) {
        if (has_shape()) parts.insert(parts.begin(), c_.data());
        Compressed merged = compress(parts, execution);
        Stream(merged).prepare();
        c_ = std::move(merged);
    }

    void forget(double factor) {
        check_value("factor", factor, false);
        if (factor > 1) throw std::invalid_argument("factor is above 1, which would not forget");
        // Subnormal numbers are slow, and stop decaying.
        if (c_.total_weight * factor < least_normal) factor = 0;
        c_.total_weight *= factor;
        state_.weight_remainder_ *= std::abs(state_.weight_remainder_) < least_normal ? 0 : factor;
        const double root = std::sqrt(factor);
        for (double& value : c_.values) {
            const double scaled = value * root;
            value = std::abs(scaled) < least_normal ? 0 : scaled;
        }
        drop_faint_columns();
    }

    void solve(const Objective& objective, const Output& theta) {
        const Data data = c_.data();
        check_sizes(data);
        const size_t models = check_sizes(objective, data, theta);
        if (objective.penalty_factor)
            find_bad_value("penalty_factor", *objective.penalty_factor, false);
        if (c_.total_weight > 0 && can_rotate() &&
            solve_by_rotations(upper(), c_.total_weight, objective, models, theta,
                               state_.numbers_.data())) {
            return;
        }
        minimize(data, objective, theta);
    }

private:
    [[nodiscard]] size_t cols() const { return 1 + c_.features + c_.targets; }
    [[nodiscard]] bool has_shape() const { return c_.rows > 0 || cols() > 1; }
    [[nodiscard]] size_t space() const { return solving_space(c_.features) + c_.targets; }
    [[nodiscard]] Upper upper() const {
        return {c_.values.data(), c_.rows, c_.features + 1, c_.targets};
    }

    bool can_rotate() {
        if (c_.rows != c_.features + 2) return false;
        if (!state_.can_rotate_ || state_.numbers_.size() != space()) prepare();
        return state_.can_rotate_;
    }

    /// compress() leaves few rows as they are, so even m + 2 of them need not be a triangle.
    void prepare() {
        state_.can_rotate_ = false;
        if (c_.rows != c_.features + 2) return;
        state_.numbers_.resize(space());
        for (size_t j = 0; j <= c_.features; ++j) {
            if (kernels().largest(upper().column(j) + j + 1, c_.rows - j - 1) != 0) return;
        }
        state_.can_rotate_ = are_moderate(c_.values.data(), c_.values.size());
    }

    /// Returns false, with nothing changed, for a row that is bad or could overflow.
    bool rotate(const Vector& x, const Vector& y, double weight) {
        double* const row = state_.numbers_.data();
        row[0] = 1;
        kernels().widen(x, row + 1);
        kernels().widen(y, row + 1 + x.size);
        if (weight != 1) kernels().scale(row, cols(), std::sqrt(weight));
        Doubled total{c_.total_weight, state_.weight_remainder_};
        total += weight;
        total = two_sum(total.high, total.low);
        if (!are_moderate(row, cols()) || !std::isfinite(total.high)) return false;

        rotate_in(upper(), row, row + cols());
        c_.total_weight = total.high;
        state_.weight_remainder_ = total.low;
        return true;
    }

    /// A column that no row renews goes as a whole, before the loss of its smaller entries shows.
    void drop_faint_columns() {
        constexpr double faint = least_normal / std::numeric_limits<double>::epsilon();
        for (size_t j = 0; j < cols() && c_.rows > 0; ++j) {
            double* const column = upper().column(j);
            const double pivot = std::abs(column[std::min(j, c_.rows - 1)]);
            if (pivot < faint && kernels().largest(column, c_.rows) < faint)
                std::fill_n(column, c_.rows, 0.0);
        }
    }

    Compressed& c_;
    Compressed::Workspace& state_;
};

}  // namespace detail

void Compressed::add_row(const Vector& x, const Vector& y, double weight) {
    detail::Stream(*this).add_row(x, y, weight);
}

void Compressed::add(const Data& more, const Execution& execution) {
    detail::Stream(*this).merge({more}, execution);
}

void Compressed::forget(double factor) { detail::Stream(*this).forget(factor); }

void Compressed::solve(const Objective& objective, const Output& theta) {
    detail::Stream(*this).solve(objective, theta);
}

}  // namespace ridgeloss
