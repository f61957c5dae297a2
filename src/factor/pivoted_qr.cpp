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
    /// Its coefficients when it first was.
    std::optional<Numbers> first_fit{};
};

/// The columns from `rank_` to `open_` are undecided. Above row `rank_` they hold their
/// coefficients, and below it their remainders.
class Pivoting {
public:
    /// A pivot needs this clarity, if any column has it.
    Pivoting(const CentredRows& centred, const std::vector<Candidate>& candidates,
             double least_clarity, Worker& worker)
        : columns_(candidates.size(), padded(centred.rows + max_lanes)),
          rows_(centred.rows),
          open_(candidates.size()),
          worker_(worker) {
        for (const Candidate& candidate : candidates) {
            const Noise noise = centred.moments.noise(candidate.feature);
            const double* source = centred.column(candidate.feature);
            std::transform(source, source + rows_, columns_.column(remainders_.size()),
                           [&](double value) { return value / noise.norm; });
            remainders_.push_back({candidate, noise.floor() / noise.norm});
        }
        do {
            measure();
            set_aside();
        } while (take_pivot(least_clarity));
    }

    /// The pivots that had more than this clarity.
    [[nodiscard]] size_t rank(double clarity = 0) const {
        size_t count = 0;
        for (size_t j = 0; j < rank_; ++j) count += remainders_[j].clarity > clarity;
        return count;
    }

    /// Whether a column is dependent only thanks to the noise of the basis.
    [[nodiscard]] bool is_in_doubt() const { return open_ > rank_; }

    [[nodiscard]] Dependences result() const {
        Dependences found{{}, {}, {remainders_.size() - rank_, padded(rank_)}};
        for (size_t j = 0; j < rank_; ++j) found.basis.push_back(remainders_[j].candidate);
        for (size_t j = rank_; j < remainders_.size(); ++j) {
            const std::optional<Numbers>& first_fit = remainders_[j].first_fit;
            const bool is_doubtful = j < open_ && first_fit;
            Candidate& dependent = found.dependents.emplace_back(remainders_[j].candidate);
            if (is_doubtful) dependent.reach = first_fit->size();
            std::copy_n(is_doubtful ? first_fit->data() : columns_.column(j), dependent.reach,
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
                if (left.clarity <= 1 && !left.first_fit)
                    left.first_fit.emplace(values, values + rank_);
            }
        });
    }

    /// Only a column within its own floor is settled at once. What the noise of the basis hides may
    /// be real, and then the later pivots will explain it.
    void set_aside() {
        for (size_t j = open_; j-- > rank_;) {
            if (remainders_[j].norm > remainders_[j].floor) continue;
            remainders_[j].first_fit.reset();
            swap(j, --open_);
        }
    }

    bool take_pivot(double least_clarity) {
        double clearest = 0;
        for (size_t j = rank_; j < open_; ++j)
            clearest = std::max(clearest, remainders_[j].clarity);
        if (clearest <= 1) return false;
        const auto merit = [&](size_t j) {
            const Remainder& left = remainders_[j];
            const bool is_eligible = left.clarity > std::clamp(clearest / 2, 1.0, least_clarity);
            return std::tuple(is_eligible, left.candidate.is_free, left.norm * left.candidate.size);
        };
        size_t best = rank_;
        for (size_t j = rank_ + 1; j < open_; ++j) best = merit(j) > merit(best) ? j : best;
        swap(rank_, best);
        basis_floors_.push_back(remainders_[rank_].floor);

        double* pivot = columns_.column(rank_);
        const Panel later = select(columns_.panel(), {rank_ + 1, open_});
        reflect_onto_first(pivot + rank_, from(later, rank_), rows_ - rank_, worker_);
        share_columns(later.count, 4 * rank_, worker_, [&](Range piece) {
            for (size_t j = piece.begin; j < piece.end; ++j) {
                double* values = column(later, j);
                add_multiple(-(values[rank_] /= pivot[rank_]), pivot, rank_, values);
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

Dependences find_dependences(const CentredRows& centred, const std::vector<Candidate>& candidates,
                             Worker& worker) {
    // A large or free column with little clarity makes a noisy pivot, behind which other columns
    // look dependent though they are not. Pivoting by clarity alone shows how many clearly count,
    // and the bar for pivots rises by this factor until they all do.
    constexpr double clear = 16;
    std::optional<size_t> clear_rank;
    for (double least_clarity = 1;; least_clarity *= clear) {
        const Pivoting attempt(centred, candidates, least_clarity, worker);
        if (!attempt.is_in_doubt()) return attempt.result();
        if (!clear_rank) clear_rank = Pivoting(centred, candidates, HUGE_VAL, worker).rank(clear);
        if (attempt.rank() >= *clear_rank) return attempt.result();
    }
}

}  // namespace ridgeloss::detail
