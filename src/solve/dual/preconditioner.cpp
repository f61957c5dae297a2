#include "solve/dual/preconditioner.hpp"

#include "factor/gram.hpp"

namespace ridgeloss::detail {
namespace {

/// The columns whose eigenvalue would stand out from the diagonal, the largest first. They are few
/// enough for their factor to cost less than a pass.
Indices largest_columns(const DualSpace& space, size_t entries) {
    const Problem& problem = space.problem;
    const auto size = [&](size_t j) {
        return space.moments.norms[j] * space.moments.norms[j] * space.inverse_factors[j];
    };
    const double twice_the_mean_diagonal = 2 * space.trace / static_cast<double>(problem.n);
    Indices found;
    for (size_t j = 0; j < problem.m; ++j) {
        if (size(j) > twice_the_mean_diagonal) found.push_back(j);
    }
    std::sort(found.begin(), found.end(),
              [&](size_t a, size_t b) { return std::pair(size(a), a) > std::pair(size(b), b); });
    const auto most = static_cast<size_t>(std::sqrt(static_cast<double>(entries)) / 2);
    found.resize(std::min({found.size(), most, most_heavy_columns}));
    return found;
}

/// Returns false if the copy of the `kept` columns would be larger than a few vectors.
bool split(const DualSpace& space, const Sparse& x, Indices kept, SplitRows& out) {
    const Problem& problem = space.problem;
    std::sort(kept.begin(), kept.end());
    std::vector<std::uint16_t> numbers(problem.m);  // of the kept columns, from 1
    for (size_t c = 0; c < kept.size(); ++c) numbers[kept[c]] = static_cast<std::uint16_t>(c + 1);

    out.diagonal.assign(problem.n, 0);
    Numbers values;
    Indices indices, offsets(1 + (x.by_row ? problem.n : kept.size()));
    const size_t most = 2 * (problem.m + problem.n);
    visit_lines(x, {0, line_count(x)}, problem.worker, [&](size_t i, size_t j, double value) {
        const double root = space.row_factors.roots[i], factor = space.inverse_factors[j];
        if (numbers[j] == 0) {
            const double centred = root * (value - space.moments.means[j]);
            out.diagonal[i] += centred * centred * factor;
        } else if (values.size() <= most) {
            values.push_back(root * value * std::sqrt(factor));
            indices.push_back(x.by_row ? numbers[j] - size_t{1} : i);
            ++offsets[x.by_row ? i + 1 : numbers[j]];
        }
    });
    if (values.size() > most) return false;
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    out.kept = {x.by_row,          problem.n,          kept.size(),
                std::move(values), std::move(indices), std::move(offsets)};
    return true;
}

}  // namespace

SplitRows::SplitRows(const DualSpace& space) {
    const Problem& problem = space.problem;
    if (const auto* x = std::get_if<Sparse>(&problem.data.x)) {
        auto columns = largest_columns(space, x->values.size);
        while (!split(space, *x, columns, *this)) columns.resize(columns.size() / 3);
        return;
    }
    // Dense rows are taken to be alike.
    const double size = space.largest_size * space.largest_size * static_cast<double>(problem.m);
    for (size_t i = 0; i < problem.n; ++i)
        diagonal.push_back(size * space.row_factors.roots[i] * space.row_factors.roots[i]);
}

DualPreconditioner::DualPreconditioner(const SplitRows& split, double penalty, Worker& worker)
    : split_(split), worker_(worker) {
    Numbers roots;
    for (const double rest : split.diagonal) {
        inverse_diagonal_.push_back(1 / (rest + penalty));
        roots.push_back(std::sqrt(inverse_diagonal_.back()));
    }
    if (split.kept.cols == 0) return;
    const Triangle gram = sparse_gram(split.kept, roots.data(), nullptr, worker);
    // A little more than I, so that rounding cannot leave the preconditioner indefinite: this
    // share of the diagonal is far above the Gram matrix's error, and too small to slow it down.
    constexpr double safeguard = 1e-9;
    roots.resize(gram.order());
    for (size_t j = 0; j < gram.order(); ++j) roots[j] = std::sqrt(1 + safeguard * gram.at(j, j));
    capacitance_ = Factor::of_gram(gram, Numbers(gram.order(), 1), roots, worker);
}

void DualPreconditioner::apply(double* v) const {
    const size_t n = inverse_diagonal_.size();
    if (capacitance_) {
        Numbers scaled(v, v + n), coordinates(padded(capacitance_->order()));
        kernels().multiply(scaled.data(), n, inverse_diagonal_.data());
        multiply(true, scaled.data(), coordinates.data());
        capacitance_->solve({coordinates.data(), 0, 1}, nullptr, worker_);
        kernels().scale(coordinates.data(), coordinates.size(), -1);
        multiply(false, coordinates.data(), v);
    }
    kernels().multiply(v, n, inverse_diagonal_.data());
}

void DualPreconditioner::multiply(bool transposes, const double* v, double* out) const {
    const Sparse& u = split_.kept;
    SparseLines lines(u, Precision::plain, worker_);
    const Range all{0, line_count(u)};
    if (transposes == u.by_row) return lines.combine(all, {v, 1, 0}, {out, 1, 0});
    lines.dots(all, {v, 1, 0}, {out, 1, 0});
}

}  // namespace ridgeloss::detail
