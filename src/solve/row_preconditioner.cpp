#include "solve/row_preconditioner.hpp"

#include "factor/gram.hpp"

namespace ridgeloss::detail {
namespace {

/// The columns whose eigenvalue would stand out from the diagonal, the heaviest first. They are few
/// enough for their factor to cost less than a pass.
std::vector<size_t> heaviest_columns(const RowSpace& space, size_t entries) {
    const Problem& problem = space.problem;
    const auto size = [&](size_t j) {
        return space.moments.norms[j] * space.moments.norms[j] * space.inverse_factors[j];
    };
    double trace = 0;
    for (size_t j = 0; j < problem.m; ++j) trace += size(j);
    std::vector<size_t> found;
    for (size_t j = 0; j < problem.m; ++j) {
        if (size(j) > 2 * trace / static_cast<double>(problem.n)) found.push_back(j);
    }
    std::sort(found.begin(), found.end(),
              [&](size_t a, size_t b) { return std::pair(size(a), a) > std::pair(size(b), b); });
    const auto most = static_cast<size_t>(std::sqrt(static_cast<double>(entries)) / 2);
    found.resize(std::min({found.size(), most, most_heavy}));
    return found;
}

/// Returns false if the copy of the `heavy` columns would be larger than a few vectors.
bool split(const RowSpace& space, const Sparse& x, std::vector<size_t> heavy, SplitRows& out) {
    const Problem& problem = space.problem;
    std::sort(heavy.begin(), heavy.end());
    std::vector<std::uint16_t> numbers(problem.m);  // of the heavy columns, from 1
    for (size_t c = 0; c < heavy.size(); ++c) numbers[heavy[c]] = static_cast<std::uint16_t>(c + 1);

    out.diagonal.assign(problem.n, 0);
    Numbers values;
    std::vector<size_t> indices, offsets{0};
    std::vector<Entry> entries;
    for (size_t line = 0; line < line_count(x); ++line) {
        entries.clear();
        read_line(x, line, entries);
        for (const auto& [index, value] : entries) {
            const size_t i = x.by_row ? line : index, j = x.by_row ? index : line;
            const double root = space.factors.roots[i], factor = space.inverse_factors[j];
            if (numbers[j] > 0) {
                values.push_back(root * value * std::sqrt(factor));
                indices.push_back(x.by_row ? numbers[j] - size_t{1} : i);
            } else {
                const double centred = root * (value - space.moments.means[j].high);
                out.diagonal[i] += centred * centred * factor;
            }
        }
        if (values.size() > 2 * (problem.m + problem.n)) return false;
        if (x.by_row || numbers[line] > 0) offsets.push_back(values.size());
        problem.worker.progress(16 * (entries.size() + 1));
    }
    out.heavy = {x.by_row,          problem.n,          heavy.size(),
                 std::move(values), std::move(indices), std::move(offsets)};
    return true;
}

}  // namespace

SplitRows::SplitRows(const RowSpace& space) {
    const Problem& problem = space.problem;
    if (const auto* x = std::get_if<Sparse>(&problem.data.x)) {
        auto columns = heaviest_columns(space, x->values.size);
        while (!split(space, *x, columns, *this)) columns.resize(columns.size() / 3);
        return;
    }
    // Dense rows are taken to be alike.
    const double size = space.largest_size * space.largest_size * static_cast<double>(problem.m);
    for (size_t i = 0; i < problem.n; ++i)
        diagonal.push_back(size * space.factors.roots[i] * space.factors.roots[i]);
}

RowPreconditioner::RowPreconditioner(const SplitRows& split, double penalty, Worker& worker)
    : split_(split), worker_(worker) {
    Numbers roots;
    for (const double light : split.diagonal) {
        inverse_diagonal_.push_back(1 / (light + penalty));
        roots.push_back(std::sqrt(inverse_diagonal_.back()));
    }
    if (split.heavy.cols == 0) return;
    const Triangle gram = sparse_gram(split.heavy, roots.data(), nullptr, worker);
    // A little more than I, so that rounding cannot leave the preconditioner indefinite.
    roots.resize(gram.order());
    for (size_t j = 0; j < gram.order(); ++j) roots[j] = std::sqrt(1 + 1e-9 * gram.at(j, j));
    corner_ = TriangularInverse::of_gram(gram, Numbers(gram.order(), 1), roots, worker);
}

void RowPreconditioner::apply(Numbers& v) const {
    const auto by_diagonal = [&](Numbers& values) {
        kernels().multiply(values.data(), values.size(), inverse_diagonal_.data());
    };
    if (corner_) {
        Numbers scaled = v, shares(padded(corner_->inverse_norms().size()));
        by_diagonal(scaled);
        add_product(true, scaled, shares);
        double energy = 0;
        corner_->solve({shares.data(), shares.size(), 1}, nullptr, &energy, worker_);
        kernels().scale(shares.data(), shares.size(), -1);
        add_product(false, shares, v);
    }
    by_diagonal(v);
}

void RowPreconditioner::add_product(bool transposes, const Numbers& v, Numbers& out) const {
    const Sparse& u = split_.heavy;
    SparseLines lines(u, Precision::plain, worker_);
    const Range all{0, line_count(u)};
    if (transposes == u.by_row) return lines.combine(all, {v.data(), 1, 0}, {out.data(), 1, 0});
    lines.dots(all, {v.data(), 1, 0}, {out.data(), 1, 0});
}

}  // namespace ridgeloss::detail
