#include "validate/validation.hpp"

namespace ridgeloss::detail {
namespace {

Numbers roots_of(const Problem& problem) {
    Numbers roots(problem.n);
    Buffer scratch;
    for_pieces({0, problem.n}, 1024, [&](Range rows) {
        std::copy_n(problem.rows.read_factors(rows, scratch).roots, rows.size(),
                    &roots[rows.begin]);
        problem.worker.progress(8 * rows.size());
    });
    return roots;
}

}  // namespace

Numbers for_each_target(const Numbers& alphas, size_t targets) {
    Numbers all;
    for (const double alpha : alphas) all.insert(all.end(), targets, alpha);
    return all;
}

Validation::Validation(const Data& data, Request of, Worker& worker)
    : request{std::move(of.alphas), of.fits_intercept, of.penalty_factor, {},
              of.predictions,       of.origin},
      problem(data,
              {for_each_target(request.alphas, data.y.value_or(Dense{}).cols), of.fits_intercept,
               of.penalty_factor},
              alphas() * data.y.value_or(Dense{}).cols, worker, of.origin),
      targets(problem.rows.targets()),
      roots(roots_of(problem)),
      groups(std::move(of.labels), roots, of.predictions != nullptr),
      sums(problem.k),
      open_(alphas() * groups.count(), true),
      open_counts_(alphas(), groups.count()) {
    for (size_t group = 0; group < groups.count(); ++group) {
        for (size_t a = 0; groups.size_of(group) == 0 && a < alphas(); ++a) close(a, group);
    }
    share_of_each_ = 1 / static_cast<double>(
                             std::accumulate(open_counts_.begin(), open_counts_.end(), size_t{1}));
}

Indices Validation::open_groups() const { return open_for(open_alphas()); }

Indices Validation::open_groups(const Indices& of_alphas, size_t most_rows) const {
    Indices found = open_for(of_alphas);
    const auto is_unfit = [&](size_t group) {
        return groups.weightless(group).size > 0 || groups.size_of(group) > most_rows;
    };
    found.erase(std::remove_if(found.begin(), found.end(), is_unfit), found.end());
    return found;
}

Indices Validation::open_for(const Indices& of_alphas) const {
    Indices found;
    for (size_t group = 0; group < groups.count() && !of_alphas.empty(); ++group) {
        if (std::any_of(of_alphas.begin(), of_alphas.end(),
                        [&](size_t a) { return is_open(a, group); }))
            found.push_back(group);
    }
    return found;
}

Indices Validation::open_alphas() const {
    Indices found;
    for (size_t a = 0; a < alphas(); ++a) {
        if (open_count(a) > 0) found.push_back(a);
    }
    return found;
}

Indices Validation::open_alphas(size_t group) const {
    Indices found;
    for (size_t a = 0; a < alphas(); ++a) {
        if (is_open(a, group)) found.push_back(a);
    }
    return found;
}

void Validation::close(size_t alpha, size_t group) {
    open_counts_[alpha] -= is_open(alpha, group);
    open_[alpha * groups.count() + group] = false;
}

void Validation::settle(const char* method, Blocks blocks,
                        const std::function<Findings(size_t, Worker&)>& find) {
    std::vector<Findings> waiting(4 *
                                  std::min(problem.worker.threads_for(blocks.work), blocks.count));
    std::vector<bool> open = open_;  // since other blocks are reading that one
    const auto enter = [&](size_t block, Worker& /*worker*/) {
        const Findings found = std::move(waiting[block % waiting.size()]);
        kernels().add(sums.data(), sums.size(), found.sums.data());
        const size_t count = found.groups.size();
        size_t closed = 0;
        for (size_t a = 0; a < alphas(); ++a) {
            const size_t before = closed;
            for (size_t g = 0; g < count; ++g) {
                if (!found.is_found[a * count + g]) continue;
                open[a * groups.count() + found.groups[g]] = false;
                ++closed;
            }
            open_counts_[a] -= closed - before;
        }
        if (closed > 0) closed_by[method] += closed;
        share_closed_ = share_closed_ + static_cast<double>(closed) * share_of_each_;
    };
    run_blocks(
        blocks, problem.worker,
        [&](size_t block, Worker& worker) {
            waiting[block % waiting.size()] = find(block, worker);
        },
        enter, waiting.size());
    open_ = std::move(open);
}

double Validation::weight_of(Listed rows) const {
    double weight = 0;
    for (const size_t row : rows) weight += roots[row] * roots[row];
    return weight;
}

Numbers Validation::roots_at(Listed rows) const {
    Numbers own(rows.size);
    for (size_t i = 0; i < rows.size; ++i) own[i] = roots[rows.data[i]];
    return own;
}

void Validation::predict(size_t row, size_t model, double residual) const {
    const Predictions& out = *request.predictions;
    const size_t target = problem.target(model), place = out.rows.empty() ? row : out.rows[row];
    for (const size_t c : out.columns[model]) {
        const double y = value_at(column(problem.data.y.value_or(Dense{}), target), row);
        out.data[place * out.width + c] = (y - residual) + out.shifts[target];
    }
}

double Validation::record(Listed rows, const double* row_roots, size_t model, double* e) const {
    const bool predicts = request.predictions && !request.predictions->columns[model].empty();
    for (size_t i = 0; predicts && i < rows.size; ++i) predict(rows.data[i], model, e[i]);
    kernels().multiply(e, rows.size, row_roots);
    return kernels().sum_of_squares(e, rows.size);
}

}  // namespace ridgeloss::detail
