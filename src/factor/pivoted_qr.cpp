#include "factor/pivoted_qr.hpp"

#include <tuple>

#include "factor/householder.hpp"
#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

/// What the basis so far leaves of a column of unit norm.
struct Remainder {
    Candidate candidate;
    double floor;
    double norm = 1;
    /// That norm over the noise of the whole combination. Up to 1, the column is dependent.
    double clarity = 0;
    /// Its coefficients when it first fell to that noise. They stand, unless later pivots explain
    /// it down to its own floor, or from the inputs' noise down to the factorisation's: the rest
    /// of its fit would be a fit to the basis's noise.
    Numbers early_fit{};
    bool has_early_fit = false;
    bool is_fit_exact = false;  ///< but for the noise of the factorisation
};

/// The columns from `rank_` to `open_` are undecided. Above row `rank_` they hold their
/// coefficients, and below it their remainders.
class Pivoting {
public:
    struct Rule {
        bool is_by_clarity = false;  ///< and not by size
        double share = 0;  ///< unless 0, only this share of a column's own floor counts as noise
    };

    Pivoting(const CentredRows& centred, const std::vector<Candidate>& candidates, Rule rule,
             Worker& worker)
        : columns_(candidates.size(), padded(centred.rows + max_lanes)),
          rows_(centred.rows),
          open_(candidates.size()),
          worker_(worker) {
        for (const Candidate& candidate : candidates) {
            const Noise noise = centred.moments.noise(candidate.feature);
            const double* source = centred.column(candidate.feature);
            std::transform(source, source + rows_, columns_.column(remainders_.size()),
                           [&](double value) { return value / noise.norm; });
            remainders_.push_back(
                {candidate, (rule.share > 0 ? rule.share : 1) * noise.floor() / noise.norm});
        }
        do {
            measure();
            // What only the noise of the basis hides may be real. Then later pivots will explain
            // it.
            set_aside([](const Remainder& left) { return left.norm <= left.floor; });
        } while (take_pivot(rule));
    }

    /// The pivots that had more than this clarity.
    [[nodiscard]] size_t rank(double clarity = 0) const {
        size_t count = 0;
        for (size_t j = 0; j < rank_; ++j) count += remainders_[j].clarity > clarity;
        return count;
    }

    /// Whether a column is dependent only thanks to the noise of the basis.
    [[nodiscard]] bool is_in_doubt() const {
        const auto is_above_floor = [](const Remainder& left) { return left.norm > left.floor; };
        return std::any_of(remainders_.data() + rank_, remainders_.data() + remainders_.size(),
                           is_above_floor);
    }

    [[nodiscard]] Dependences result() const {
        Dependences found;
        found.coefficients = {remainders_.size() - rank_, padded(rank_)};
        for (size_t j = 0; j < rank_; ++j) found.basis.push_back(remainders_[j].candidate);
        for (size_t j = rank_; j < remainders_.size(); ++j) {
            const Numbers& early_fit = remainders_[j].early_fit;
            const bool is_unexplained = j < open_ && remainders_[j].has_early_fit;
            Candidate& dependent = found.dependents.emplace_back(remainders_[j].candidate);
            found.closeness = std::max(found.closeness, remainders_[j].clarity);
            if (is_unexplained) dependent.reach = early_fit.size();
            std::copy_n(is_unexplained ? early_fit.data() : columns_.column(j), dependent.reach,
                        found.coefficients.column(j - rank_));
        }
        return found;
    }

private:
    void measure() {
        share_columns(open_ - rank_, 4 * rows_, worker_, [&](Range piece) {
            Buffer scratch;
            double* inherited = scratch.reserve(rank_);
            for (size_t j = rank_ + piece.begin; j < rank_ + piece.end; ++j) {
                Remainder& left = remainders_[j];
                const double* values = columns_.column(j);
                std::copy_n(values, rank_, inherited);
                kernels().multiply(inherited, rank_, basis_floors_.data());
                const double noise =
                    left.floor * left.floor + kernels().sum_of_squares(inherited, rank_);
                left.norm = std::sqrt(kernels().sum_of_squares(values + rank_, rows_ - rank_));
                left.clarity = left.norm / std::sqrt(noise);
                left.candidate.reach = rank_;
                if (left.clarity > 1 || left.is_fit_exact) continue;
                left.is_fit_exact =
                    left.norm <=
                    factor_noise * std::sqrt(1 + kernels().sum_of_squares(values, rank_));
                if (!std::exchange(left.has_early_fit, true) || left.is_fit_exact)
                    left.early_fit.assign(values, values + rank_);
            }
        });
    }

    /// Settles the open columns that `is_settled` picks, with their present coefficients.
    template <class Predicate>
    void set_aside(Predicate is_settled) {
        for (size_t j = open_; j-- > rank_;) {
            if (!is_settled(remainders_[j])) continue;
            remainders_[j].has_early_fit = false;
            swap(j, --open_);
        }
    }

    /// The clearest of the columns whose remainders are within a factor of the largest: of start,
    /// end and their difference, the difference. That factor then bounds C's entries.
    [[nodiscard]] size_t choose_pivot(Rule rule) const {
        constexpr double near = 4;
        const auto merit = [&](size_t j) {
            const Remainder& left = remainders_[j];
            if (rule.is_by_clarity) return std::tuple(left.clarity > 1, false, 0.0);
            return std::tuple(left.clarity > 1, left.candidate.is_free,
                              left.norm * left.candidate.size);
        };
        size_t largest = rank_;
        for (size_t j = rank_ + 1; j < open_; ++j)
            largest = merit(j) > merit(largest) ? j : largest;
        auto least = merit(largest);
        std::get<double>(least) /= near;
        size_t best = largest;
        for (size_t j = rank_; j < open_; ++j) {
            if (merit(j) >= least && remainders_[j].clarity > remainders_[best].clarity) best = j;
        }
        return best;
    }

    bool take_pivot(Rule rule) {
        if (rank_ == open_) return false;
        const size_t best = choose_pivot(rule);
        if (!(remainders_[best].clarity > 1)) return false;
        swap(rank_, best);
        // A free column is made of free ones alone, or its weight would change the penalty.
        if (!remainders_[rank_].candidate.is_free && !rule.is_by_clarity)
            set_aside([](const Remainder& left) { return left.candidate.is_free; });
        basis_floors_.push_back(rule.share > 0 ? 0 : remainders_[rank_].floor);

        double* pivot = columns_.column(rank_);
        const Panel later = select(columns_.panel(), {rank_ + 1, open_});
        reflect_onto_first(pivot + rank_, from(later, rank_), rows_ - rank_, worker_);
        share_columns(later.count, 4 * rank_, worker_, [&](Range piece) {
            for (size_t j = piece.begin; j < piece.end; ++j) {
                double* values = column(later, j);
                // One step of the back substitution for C = R11^-1 R12.
                values[rank_] /= pivot[rank_];
                add_multiple(-values[rank_], pivot, rank_, values);
            }
        });
        ++rank_;
        return true;
    }

    void swap(size_t a, size_t b) {
        if (a == b) return;
        std::swap_ranges(columns_.column(a), columns_.column(a) + rows_, columns_.column(b));
        std::swap(remainders_[a], remainders_[b]);
    }

    OwnedPanel columns_;
    std::vector<Remainder> remainders_;
    Numbers basis_floors_;
    size_t rows_;
    size_t rank_ = 0;
    size_t open_;
    Worker& worker_;
};

}  // namespace

void reflect_onto_first(double* pivot, Panel columns, size_t rows, Worker& worker) {
    const double* v = pivot + 1;
    const double tau = make_reflection(pivot[0], pivot + 1, rows - 1);
    if (tau == 0) return;
    share_columns(columns.count, 4 * rows, worker, [&](Range piece) {
        const Panel own = select(columns, piece), tails = from(own, 1);
        Buffer scratch;
        double* products = scratch.zeros(padded(own.count));
        add_dots(as_const(tails), rows - 1, {v, 0, 1}, {products, 0, 1});
        for (size_t c = 0; c < own.count; ++c) {
            products[c] = -tau * (*column(own, c) + products[c]);
            *column(own, c) += products[c];
        }
        add_product({v, 0, 1}, rows - 1, {products, 1, own.count}, tails);
    });
}

double Dependences::tie_amplification() const {
    Numbers smallest{HUGE_VAL};  // of so many columns
    for (const Candidate& column : basis)
        smallest.push_back(std::min(smallest.back(), column.size));
    double ratio = 1;
    for (const Candidate& column : dependents)
        ratio = std::max(ratio, column.size / smallest[column.reach]);
    return ratio * ratio;
}

std::optional<Dependences> find_dependences(const CentredRows& centred,
                                            const std::vector<Candidate>& candidates,
                                            Worker& worker) {
    // A large or free column with little clarity makes a noisy pivot, behind which other columns
    // look dependent though they are not. Pivoting by clarity shows how many count. Within this
    // factor of the noise, that depends on the order of the pivots.
    constexpr double beyond_doubt = 16;
    const Pivoting by_size(centred, candidates, {}, worker);
    if (by_size.is_in_doubt() &&
        by_size.rank() < Pivoting(centred, candidates, {true}, worker).rank(beyond_doubt))
        return std::nullopt;
    return by_size.result();
}

Dependences find_span(const CentredRows& centred, const std::vector<Candidate>& candidates,
                      double share, Worker& worker) {
    return Pivoting(centred, candidates, {false, share}, worker).result();
}

}  // namespace ridgeloss::detail
