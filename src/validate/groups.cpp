#include "validate/groups.hpp"

namespace ridgeloss::detail {

Groups::Groups(Indices labels, const Numbers& roots, bool keeps_weightless) {
    if (labels.empty()) labels = first_indices(roots.size());
    size_t count = 0;
    for (const size_t label : labels) count = std::max(count, label == untested ? 0 : label + 1);

    const auto sort = [&](auto is_wanted) {
        Sorted sorted{{}, Indices(count + 3)};
        for (size_t i = 0; i < labels.size(); ++i)
            sorted.starts[std::min(labels[i], count) + 2] += is_wanted(i);
        std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
        sorted.rows.resize(sorted.starts.back());
        for (size_t i = 0; i < labels.size(); ++i) {
            if (is_wanted(i)) sorted.rows[sorted.starts[std::min(labels[i], count) + 1]++] = i;
        }
        sorted.starts.pop_back();
        return sorted;
    };
    weighted_ = sort([&](size_t i) { return roots[i] > 0; });
    if (!keeps_weightless || weighted_.rows.size() == labels.size()) return;

    // The groups of no weight have the same training set, so they become one.
    size_t first = untested;
    for (size_t& label : labels) {
        if (label == untested || weighted(label).size > 0) continue;
        if (first == untested) first = label;
        label = first;
    }
    weightless_ = sort([&](size_t i) { return roots[i] == 0; });
}

Indices Groups::rows(size_t group) const {
    Indices all(weighted(group).begin(), weighted(group).end());
    all.insert(all.end(), weightless(group).begin(), weightless(group).end());
    return all;
}

}  // namespace ridgeloss::detail
