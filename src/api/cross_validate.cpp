#include "api/cross_validate.hpp"

#include <map>
#include <string>

#include "checks/checks.hpp"
#include "support/outputs.hpp"
#include "validate/progress.hpp"
#include "validate/stack.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

Numbers read_alphas(const PerColumn& alpha, size_t count) {
    Numbers all(count, alpha.all);
    if (alpha.each) kernels().widen(*alpha.each, all.data());
    return all;
}

Numbers distinct(Numbers values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

template <class T>
size_t place_in(const std::vector<T>& sorted, T value) {
    return static_cast<size_t>(std::lower_bound(sorted.begin(), sorted.end(), value) -
                               sorted.begin());
}

/// The parts as one Data, whose rows can be picked.
class Whole {
public:
    Whole(const std::vector<Data>& parts, bool centres, Worker& worker) : data(parts.at(0)) {
        const size_t m = shape_of(data.x).cols, k = data.y.value_or(Dense{}).cols;
        size_t n = 0;
        for (const Data& part : parts) {
            check_sizes(part);
            check_size("X", shape_of(part.x).cols, "columns", m, "the first part's", "columns");
            check_size("y", part.y.value_or(Dense{}).cols, "columns", k, "the first part's",
                       "columns");
            if (const auto* x = std::get_if<Sparse>(&part.x)) check_structure(*x);
            n += shape_of(part.x).rows;
        }
        if (n == 0) throw NoWeight("X has no rows");

        target_shifts.resize(k);
        if (parts.size() > 1 || data.compression) {
            for (const Data& part : parts) find_bad_value(part, worker);
            const Stack& stack = stack_.emplace(parts, centres, worker);
            if (stack.origin.weight == 0) throw NoWeight("sample_weight sums to zero");
            data = stack.data;
            origin = &stack.origin;
            std::copy_n(stack.shifts.data() + m, k, target_shifts.begin());
        } else if (const auto* x = std::get_if<Sparse>(&parts[0].x); x && !x->by_row) {
            data = by_rows_.emplace(parts[0], *x).data;
        }
    }

    Data data;
    const Problem::Origin* origin = nullptr;
    Numbers target_shifts;

private:
    std::optional<Stack> stack_;
    std::optional<Subset> by_rows_;
};

void check_labels(const Indices& labels, size_t n) {
    if (!labels.empty()) check_size("folds", labels.size(), "labels", n, "X", "rows");
}

void check_groups(const Validation& validation) {
    const Groups& groups = validation.groups;
    const size_t weighted = groups.weighted({0, groups.count() + 1}).size;
    size_t largest = 0;
    for (size_t group = 0; group < groups.count(); ++group)
        largest = std::max(largest, groups.weighted(group).size);
    if (largest == weighted) {
        throw std::invalid_argument(std::string(largest == 1 ? "one row" : "one fold") +
                                    " has all the weight, so holding it out leaves nothing to fit");
    }
    const size_t order = std::min(validation.problem.n, validation.problem.m);
    if (largest == 1 && groups.weighted(groups.count()).size == 0 &&
        !is_within_limit(order, order)) {
        throw std::invalid_argument("leave-one-out needs a factor of order " +
                                    std::to_string(order) +
                                    ", which would hold more than 2^30 numbers; pass folds=5, say");
    }
    // No method looks at the rows of no weight.
    if (weighted < validation.problem.n)
        find_bad_value(validation.problem.data, validation.problem.worker);
}

Indices labels_of(const Folds& folds, size_t n) {
    Indices labels;
    if (const size_t count = folds.count(); count > 0) {
        if (count > n) {
            throw std::invalid_argument("folds must be from 2 to X's " + std::to_string(n) +
                                        " rows, not " + std::to_string(count));
        }
        for (size_t fold = 0; fold < count; ++fold)
            labels.insert(labels.end(), n / count + (fold < n % count), fold);
    }
    const std::optional<Vector>& given = folds.labels();
    if (!given) return labels;

    check_size("folds", given->size, "labels", n, "X", "rows");
    check_pointer("folds", *given);
    find_bad_value("folds", *given, true);
    Numbers highs(n), lows(n);
    widen(*given, Part::high, highs.data());
    if (has_remainders(given->element.type)) widen(*given, Part::low, lows.data());
    std::map<std::pair<double, double>, size_t> numbers;
    for (size_t i = 0; i < n; ++i)
        labels.push_back(numbers.try_emplace({highs[i], lows[i]}, numbers.size()).first->second);
    return labels;
}

Data uncompressed(const Data& data) {
    if (data.compression)
        throw std::invalid_argument(
            "compressed rows cannot be held out; cross-validate before compress()");
    return with_y_upright(data);
}

void check_finite(const char* name, const double* values, size_t size, const Data& data,
                  Worker& worker) {
    if (std::all_of(values, values + size, [](double value) { return std::isfinite(value); }))
        return;
    find_bad_value(data, worker);
    throw_overflow(name);
}

}  // namespace

HeldOut detail::held_out_errors(HeldOutRequest request, const Objective& grid,
                                const Execution& execution) {
    check_execution(execution);
    const Numbers alphas = read_alphas(grid.alpha, check_grid(grid, request.parts.at(0)));
    Progress progress(execution, request.progress);
    Worker caller(progress.execution);
    const Whole whole(request.parts, grid.fit_intercept, caller);
    check_labels(request.labels, shape_of(whole.data.x).rows);
    Validation validation(whole.data,
                          {distinct(alphas), grid.fit_intercept, grid.penalty_factor,
                           std::move(request.labels), nullptr, whole.origin},
                          caller);
    check_groups(validation);
    if (validation.problem.k > 0) progress.run(validation);

    const double weight =
        validation.weight_of(validation.groups.weighted({0, validation.groups.count()}));
    HeldOut result{{}, weight / validation.problem.weight_scale, validation.closed_by};
    for (const double alpha : alphas) {
        const double* sums = validation.sums.data() +
                             place_in(validation.request.alphas, alpha) * validation.targets;
        for (size_t c = 0; c < validation.targets; ++c)
            result.errors.push_back(weight > 0 ? sums[c] / weight : 0);
    }
    check_finite("the held-out error", result.errors.data(), result.errors.size(), whole.data,
                 caller);
    return result;
}

/// Each run of alphas goes with all targets that have one of them. A longer run shares more of its
/// reduction, but has more models that nobody wants.
void detail::predict_held_out(const HeldOutRequest& request, const Objective& objective,
                              double* out, const Execution& execution) {
    check_execution(execution);
    const size_t width = count_models(objective, request.parts.at(0));
    const Numbers alphas = read_alphas(objective.alpha, width), all = distinct(alphas);
    Progress progress(execution, request.progress);
    Worker caller(progress.execution);
    const Whole whole(request.parts, objective.fit_intercept, caller);
    const Dense y = whole.data.y.value_or(Dense{});
    check_labels(request.labels, y.rows);
    std::fill_n(out, y.rows * width, 0.0);

    for_pieces({0, all.size()}, y.cols == 1 ? all.size() : 24, [&](Range run) {
        const Numbers own(&all[run.begin], all.data() + run.end);
        Indices columns;
        for (size_t c = 0; c < width; ++c) {
            if (own.front() <= alphas[c] && alphas[c] <= own.back()) columns.push_back(c);
        }
        const Indices targets = y.cols == 1 ? Indices{0} : columns;
        Predictions predictions{out, width, std::vector<Indices>(own.size() * targets.size()), {}};
        for (const size_t c : columns)
            predictions
                .columns[place_in(own, alphas[c]) * targets.size() + place_in(targets, c % y.cols)]
                .push_back(c);
        for (const size_t c : targets) predictions.shifts.push_back(whole.target_shifts[c]);

        const Subset picked({transposed(y)}, Listed{targets.data(), targets.size()});
        Data data = whole.data;
        data.y = transposed(std::get<Dense>(picked.data.x));
        Validation validation(data,
                              {own, objective.fit_intercept, objective.penalty_factor,
                               request.labels, &predictions, whole.origin},
                              caller);
        check_groups(validation);
        progress.run(validation, static_cast<double>(columns.size()) / static_cast<double>(width));
    });
    check_finite("a held-out prediction", out, y.rows * width, whole.data, caller);
}

std::vector<Compressed> detail::compress_folds(const Data& data, Indices labels,
                                               const Execution& execution) {
    Worker caller(execution);
    const Whole whole({data}, /*centres=*/false, caller);
    const size_t n = shape_of(data.x).rows;
    check_labels(labels, n);
    const Groups groups(std::move(labels), Numbers(n, 1), /*keeps_weightless=*/false);
    std::vector<Compressed> factors;
    factors.reserve(groups.count());
    for (size_t group = 0; group < groups.count(); ++group)
        factors.push_back(compress({Subset(whole.data, groups.weighted(group)).data}, execution));
    return factors;
}

void cross_validate(const Data& data, const Objective& grid, const Folds& folds,
                    const Output& errors, const Execution& execution) {
    const Data rows = uncompressed(data);
    const size_t alphas = check_grid(grid, rows);
    check_table("errors", errors, alphas, rows.y.value_or(Dense{}).cols);
    const HeldOut found =
        held_out_errors({{rows}, labels_of(folds, shape_of(rows.x).rows)}, grid, execution);
    for (size_t i = 0; i < errors.size; ++i) element_at(errors, i) = found.errors[i];
}

void cross_val_predict(const Data& data, const Objective& objective, const Folds& folds,
                       const Output& predictions, const Execution& execution) {
    const Data rows = uncompressed(data);
    const size_t k = count_models(objective, rows), n = shape_of(rows.x).rows;
    check_table("predictions", predictions, n, k);
    write_rows(predictions, [&](const Output& out) {
        predict_held_out({{rows}, labels_of(folds, n)}, objective, out.data, execution);
    });
}

}  // namespace ridgeloss
