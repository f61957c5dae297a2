// A Compressed that changes in place. Rotations serve the usual case without allocating, and leave
// every other to compress() and minimize(). A row x of weight s updates the centred factor by
// West's method (1979), with W' = W + s:
//
//     means <- means + (s / W') (x - means),    R'R <- R'R + (s W / W') (x - means)(x - means)'.
#include <cmath>
#include <limits>

#include "checks/checks.hpp"
#include "stream/solve.hpp"

namespace ridgeloss {
namespace detail {
namespace {

/// No number of rows below this size can make a column's norm overflow.
constexpr double largest_rotated = safe_limit * safe_limit;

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
        if (c_.total_weight * factor < least_normal) factor = 0;
        // Preparing would allocate.
        const bool rotates = state_.can_rotate_, is_centred = rotates || centring_of(c_.data());
        set_weight(weight() * Doubled{factor, 0});
        const double root = std::sqrt(factor);
        if (rotates) {
            scale_squares(upper().after(1), factor);
        } else {
            state_.lows_.assign(state_.lows_.size(), 0);
            for (double& value : c_.values) value = flushed(value * root);
        }
        if (is_centred) {
            for (size_t j = 0; j + 1 < cols(); ++j)
                centring().noise[j] = flushed(centring().noise[j] * root);
            write_first_row();
        }
        drop_faint_columns(is_centred);
    }

    void solve(const Objective& objective, const Output& theta) {
        const Data data = c_.data();
        if (c_.total_weight == 0)
            throw NoWeight("the stream has no rows, or has forgotten them all");
        const size_t models = count_models(objective, data);
        check_table("theta", theta, c_.features + objective.fit_intercept, models, "the minimiser");
        if (objective.penalty_factor)
            find_bad_value("penalty_factor", *objective.penalty_factor, false);
        if (can_rotate() &&
            solve_by_rotations(
                {upper(), Centring::in(state_.centring_.data(), state_.centring_.size()),
                 c_.total_weight},
                objective, models, theta, state_.scratch_.data())) {
            return;
        }
        minimize(data, objective, theta);
    }

    /// compress() leaves few rows as they are, so even m + 2 of them need not be a triangle.
    void prepare() {
        state_.can_rotate_ = false;
        if (c_.rows != c_.features + 2 || !centring_of(c_.data())) return;
        for (size_t j = 0; j <= c_.features; ++j) {
            if (kernels().largest(upper().column(j) + j + 1, c_.rows - j - 1) != 0) return;
        }
        state_.scratch_.resize(space());
        state_.lows_.resize(c_.values.size());
        state_.can_rotate_ = are_moderate(c_.values.data(), c_.values.size());
    }

private:
    [[nodiscard]] size_t cols() const { return 1 + c_.features + c_.targets; }
    [[nodiscard]] bool has_shape() const { return c_.rows > 0 || cols() > 1; }
    [[nodiscard]] size_t space() const { return solving_space(c_.features) + 2 * c_.targets; }
    [[nodiscard]] Upper upper() const {
        return {c_.values.data(), c_.rows, c_.features + 1, c_.targets, state_.lows_.data()};
    }
    [[nodiscard]] CentringOf<double> centring() const {
        return CentringOf<double>::in(state_.centring_.data(), state_.centring_.size());
    }
    [[nodiscard]] Doubled weight() const { return {c_.total_weight, state_.weight_remainder_}; }

    void set_weight(Doubled total) {
        total = two_sum(total.high, total.low);
        c_.total_weight = total.high;
        state_.weight_remainder_ = flushed(total.low);
    }

    bool can_rotate() {
        if (c_.rows != c_.features + 2) return false;
        if (!state_.can_rotate_ || state_.scratch_.size() != space()) prepare();
        return state_.can_rotate_;
    }

    /// Returns false, with nothing changed, for a row that is bad or could overflow.
    bool rotate(const Vector& x, const Vector& y, double added) {
        const size_t count = cols() - 1;
        double *const row = state_.scratch_.data(), *const lows = row + count;
        for (const Part part : {Part::high, Part::low}) {
            widen(x, part, part == Part::high ? row : lows);
            widen(y, part, (part == Part::high ? row : lows) + x.size);
        }
        const Doubled total = weight() + Doubled{added, 0};
        const double before = c_.total_weight, after = rounded(total);
        const auto [means, mean_lows, noise] = centring();
        const double largest =
            std::max(kernels().largest(row, count), kernels().largest(means, count));
        if (!are_moderate(row, count) || !std::isfinite(after) ||
            largest * std::sqrt(after) > largest_rotated)
            return false;
        if (added == 0) return true;

        // The mean moves from the heavier side, so that a light and distant one leaves no error in
        // it.
        const bool is_heavier = added > before;
        const double share = is_heavier ? -before / after : added / after;
        const double root =
            std::sqrt(std::min(before, added)) * std::sqrt(std::max(before, added) / after);
        for (size_t j = 0; j < count; ++j) {
            const double distance = (row[j] - means[j]) + (lows[j] - mean_lows[j]);
            Doubled mean = is_heavier ? Doubled{row[j], lows[j]} : Doubled{means[j], mean_lows[j]};
            mean += share * distance;
            mean = two_sum(mean.high, mean.low);
            means[j] = flushed(mean.high);
            mean_lows[j] = flushed(mean.low);
            row[j] = root * distance;
        }
        rotate_in(upper().after(1), row, lows);
        set_weight(total);
        write_first_row();
        return true;
    }

    void write_first_row() {
        const double root = c_.values[0] = std::sqrt(c_.total_weight);
        const double* means = centring().means;
        for (size_t j = 1; j < cols(); ++j) c_.values[j * c_.rows] = flushed(root * means[j - 1]);
    }

    /// A column that no row renews goes as a whole, before the loss of its smaller entries shows.
    /// Its mean stays, if that is all that it has.
    void drop_faint_columns(bool is_centred) {
        constexpr double faint = least_normal / std::numeric_limits<double>::epsilon();
        const size_t first = is_centred;
        for (size_t j = first; j < cols() && c_.rows > first; ++j) {
            double* const values = upper().column(j);
            const double pivot = std::abs(values[std::min(j, c_.rows - 1)]);
            if (pivot >= faint || kernels().largest(values + first, c_.rows - first) >= faint)
                continue;
            std::fill(values + first, values + c_.rows, 0.0);
            if (!state_.lows_.empty()) std::fill_n(&state_.lows_[j * c_.rows], c_.rows, 0.0);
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

Compressed Compressed::load(const Vector& numbers) {
    Compressed loaded = Workspace::read(numbers);
    if (!loaded.workspace.lows_.empty()) detail::Stream(loaded).prepare();
    return loaded;
}

void Compressed::forget(double factor) { detail::Stream(*this).forget(factor); }

void Compressed::solve(const Objective& objective, const Output& theta) {
    detail::Stream(*this).solve(objective, theta);
}

}  // namespace ridgeloss
