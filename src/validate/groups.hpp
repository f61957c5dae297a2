// The sets of rows that are held out together.
#pragma once

#include "readers/subset.hpp"

namespace ridgeloss::detail {

/// The label of a row that is in every training set.
constexpr size_t untested = SIZE_MAX;

class Groups {
public:
    /// `labels` count from 0; with none, each row is a group. `roots` are those of the weights.
    /// Rows of no weight are left out, unless `keeps_weightless`.
    Groups(Indices labels, const Numbers& roots, bool keeps_weightless);

    [[nodiscard]] size_t count() const { return weighted_.starts.size() - 2; }

    /// Of some groups, in ascending order within each. The untested rows are group count().
    [[nodiscard]] Listed weighted(Range groups) const { return weighted_.of(groups); }
    [[nodiscard]] Listed weighted(size_t group) const { return weighted({group, group + 1}); }
    [[nodiscard]] Listed weightless(size_t group) const {
        return weightless_.rows.empty() ? Listed{} : weightless_.of({group, group + 1});
    }
    [[nodiscard]] size_t size_of(size_t group) const {
        return weighted(group).size + weightless(group).size;
    }
    /// Both kinds.
    [[nodiscard]] Indices rows(size_t group) const;

private:
    struct Sorted {
        Indices rows, starts;

        [[nodiscard]] Listed of(Range groups) const {
            return {rows.data() + starts[groups.begin], starts[groups.end] - starts[groups.begin]};
        }
    };

    Sorted weighted_, weightless_;
};

}  // namespace ridgeloss::detail
