// Each training set's Gram matrix is merged from those of the other groups. Many groups are split
// in halves, each of which has the other added to what is outside it, so they take few merges.
#include "validate/fold.hpp"
#include "validate/methods.hpp"

namespace ridgeloss::detail {
namespace {

class TrainingGrams {
public:
    explicit TrainingGrams(Validation& validation)
        : validation_(validation),
          problem_(validation.problem),
          groups_(validation.groups),
          open_(validation.open_groups()),
          // A small matrix is better left to one thread.
          shared_work_(problem_.m < 700 ? 100 * (problem_.m + 10) * (problem_.m + 10) +
                                              problem_.n * (problem_.m + 10)
                                        : 0) {
        const Costs costs(problem_, 1, 1);
        if (problem_.rows.is_sparse() && costs.sparse_gram < costs.dense_gram)
            how_ = Summation::sparse;
    }

    void run() {
        const Sum rest = of_rows(groups_.weighted(groups_.count()), problem_.worker);
        descend({0, groups_.count()}, rest);
    }

private:
    /// Of no rows, it is empty and yet good.
    struct Sum {
        std::optional<CentredGram> gram{};
        bool is_good = true;
    };

    static Sum merged(const std::vector<const Sum*>& sums, Worker& worker) {
        std::vector<const CentredGram*> parts;
        for (const Sum* sum : sums) {
            if (!sum->is_good) return {std::nullopt, false};
            if (sum->gram) parts.push_back(&*sum->gram);
        }
        if (parts.empty()) return {};
        std::optional<CentredGram> all = merge_grams(parts, worker);
        const bool is_good = all.has_value();
        return {std::move(all), is_good};
    }

    [[nodiscard]] Sum of_rows(Listed rows, Worker& worker) const {
        // Scattered rows are copied, 8 MB at a time, or as many as repay a merge.
        const size_t per_row = numbers_in(problem_.data.x) / problem_.n + validation_.targets;
        const size_t step = std::max(size_t{1} << 20, problem_.m * problem_.m) / per_row + 1;
        Sum total;
        for_pieces({0, rows.size}, divide_up(rows.size, divide_up(rows.size + 1, step)),
                   [&](Range piece) {
                       const Subset subset(problem_.data, rows.slice(piece));
                       Rows reader(&subset.data, 1, problem_.rows.root_scale(), worker);
                       reader.inherited_noise = problem_.rows.inherited_noise;
                       Sum more{centred_gram(reader, problem_.fits_intercept, how_, worker)};
                       more.is_good = more.gram.has_value();
                       total = piece.begin == 0 ? std::move(more) : merged({&total, &more}, worker);
                   });
        return total;
    }

    [[nodiscard]] Sum of_groups(Range some) const {
        if (own_.empty()) return of_rows(groups_.weighted(some), problem_.worker);
        std::vector<const Sum*> parts;
        for (size_t group = some.begin; group < some.end; ++group)
            parts.push_back(&own_[group - first_own_]);
        return merged(parts, problem_.worker);
    }

    void descend(Range some, const Sum& outside) {
        constexpr size_t few = 6;
        const auto first = std::lower_bound(open_.begin(), open_.end(), some.begin),
                   last = std::lower_bound(first, open_.end(), some.end);
        if (first == last) return;

        // The groups keep their own matrices, once those take no more room than their rows.
        const size_t numbers =
            groups_.weighted(some).size * (numbers_in(problem_.data.x) / problem_.n + 1);
        const bool keeps = own_.empty() &&
                           (some.size() <= few || some.size() * problem_.m * problem_.m <= numbers);
        if (keeps) {
            own_.resize(some.size());
            first_own_ = some.begin;
            for_blocks({some.size(), some.size() * shared_work_}, problem_.worker,
                       [&](size_t g, Worker& worker) {
                           own_[g] = of_rows(groups_.weighted(some.begin + g), worker);
                       });
        }
        if (some.size() <= few) {
            hold_out(some, {first, last}, outside);
        } else {
            const size_t middle = some.begin + some.size() / 2;
            const Range halves[] = {{some.begin, middle}, {middle, some.end}};
            for (const size_t half : {0, 1}) descend(halves[half], with(outside, halves[1 - half]));
        }
        if (keeps) own_.clear();
    }

    [[nodiscard]] Sum with(const Sum& outside, Range more) const {
        const Sum other = of_groups(more);
        return merged({&outside, &other}, problem_.worker);
    }

    void hold_out(Range some, const Indices& open, const Sum& outside) {
        validation_.settle(
            "training Gram", {open.size(), open.size() * shared_work_},
            [&](size_t block, Worker& worker) {
                std::vector<const Sum*> others{&outside};
                for (size_t group = some.begin; group < some.end; ++group) {
                    if (group != open[block]) others.push_back(&own_[group - first_own_]);
                }
                Sum training = merged(others, worker);
                if (!training.gram) return Findings({}, validation_.alphas(), validation_.targets);
                const std::optional<CentredGram>& own = own_[open[block] - first_own_].gram;
                return hold_out_fold(
                    validation_,
                    {open[block], std::move(*training.gram), own ? &*own : nullptr, how_}, worker);
            });
    }

    Validation& validation_;
    const Problem& problem_;
    const Groups& groups_;
    Indices open_;
    size_t shared_work_;  // of a group, as the threads count it
    Summation how_ = Summation::dense;
    std::vector<Sum> own_;
    size_t first_own_ = 0;
};

}  // namespace

void by_training_grams(Validation& validation) { TrainingGrams(validation).run(); }

}  // namespace ridgeloss::detail
