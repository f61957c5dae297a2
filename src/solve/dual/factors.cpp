// The dual routes that factor H = Q'K Q + R F^-1 R' + penalty I (see space.hpp): by Cholesky's
// method on the Gram matrix of the rows, at a cost of n^2 m, or by a QR of F^-1/2 A'Q, which does
// not square the condition.
#include "factor/products.hpp"
#include "solve/direct.hpp"
#include "solve/dual/dependences.hpp"
#include "solve/dual/equations.hpp"
#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class DualRoute final : public DirectRoute {
public:
    /// `is_independent` says that the rows are known to be.
    DualRoute(const char* name, std::unique_ptr<DualSpace> space, Pencil pencil,
              bool is_independent)
        : DirectRoute(name, space->problem.worker, std::move(pencil)),
          space_(std::move(space)),
          is_independent_(is_independent) {}

    [[nodiscard]] const Moments& moments() const override { return space_->moments; }

    [[nodiscard]] std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const override {
        return std::make_unique<DualEquations>(*space_, tasks);
    }

    [[nodiscard]] Accuracy accuracy(const Accuracy& of_unknowns, double penalty) const override {
        return space_->accuracy(of_unknowns, penalty);
    }

    [[nodiscard]] const DualSpace* space() const override { return space_.get(); }

    [[nodiscard]] std::unique_ptr<DirectRoute> deflate() override {
        Pencil::Gram* gram = pencil_.gram();
        if (!gram || is_independent_) return nullptr;
        std::optional<OwnedPanel> nulls = find_dependent_rows(*space_, *gram);
        if (!nulls) return nullptr;
        space_->drop(nulls->panel()).transform(gram->lower, space_->problem.worker);
        Pencil pencil({std::move(gram->lower), space_->mask, gram->epsilon}, {space_->mask});
        return std::make_unique<DualRoute>("dual deflated Gram", std::move(space_),
                                           std::move(pencil), /*is_independent=*/true);
    }

private:
    [[nodiscard]] Numbers clearances(double penalty, double /*covered*/) const override {
        return is_independent_ ? Numbers() : Numbers(space_->problem.n, space_->clearance(penalty));
    }

    std::unique_ptr<DualSpace> space_;
    bool is_independent_;
};

/// Null also if the squares of the light columns would be out of range.
std::unique_ptr<DualSpace> make_space(const Problem& problem, const Moments& moments,
                                      double limit) {
    auto space = DualSpace::make(problem, moments, DualSpace::Apart::free_and_heavy);
    return space && is_safe(space->largest_size, limit) ? std::move(space) : nullptr;
}

/// F^-1/2 for the light columns, and 0 for the others.
Numbers light_roots(const DualSpace& space) {
    Numbers roots = space.inverse_factors;
    for (double& root : roots) root = std::sqrt(root);
    return roots;
}

/// K becomes Q'K Q + R F^-1 R'. Returns by how much the rotation has shrunk the diagonal.
double rotate_gram(Triangle& gram, DualSpace& space) {
    const size_t n = gram.order();
    Numbers before(n);
    for (size_t i = 0; i < n; ++i) before[i] = gram.at(i, i) * space.mask[i];
    space.rotation().transform(gram, space.problem.worker);

    const Indices& pivots = space.pivots();
    // The centred K has nothing on the intercept's pivot.
    const size_t first = space.problem.fits_intercept;
    space.coupling = {pivots.size(), padded(n)};
    for (size_t c = first; c < pivots.size(); ++c) {
        for (size_t i = 0; i < n; ++i)
            space.coupling.column(c)[i] = gram.at(std::max(i, pivots[c]), std::min(i, pivots[c]));
        if (first > 0) space.coupling.column(c)[pivots[0]] = 0;
    }
    for (size_t c = space.free_count(); c < space.apart().size(); ++c) {
        const Numbers r = space.heavy_column(c);
        for (size_t j = 0; j < std::min(c + 1, pivots.size()); ++j) {
            for (size_t i = 0; i <= j; ++i)
                gram.at(std::max(pivots[i], pivots[j]), std::min(pivots[i], pivots[j])) +=
                    r[i] * r[j];
        }
        space.problem.worker.progress(4 * c * c);
    }
    double shrinkage = 1;
    for (size_t i = 0; i < n; ++i) {
        if (before[i] > 0)
            shrinkage =
                std::max(shrinkage, gram.at(i, i) > 0 ? before[i] / gram.at(i, i) : HUGE_VAL);
    }
    return shrinkage;
}

}  // namespace

std::unique_ptr<DirectRoute> dual_gram(const Problem& problem, const Moments& moments,
                                       Summation how) {
    auto space =
        make_space(problem, moments, how == Summation::single ? float_safe_limit : safe_limit);
    if (!space) return nullptr;
    const Numbers roots = light_roots(*space);
    // Sparse rows are not centred, which the rotation makes up for.
    Triangle gram =
        how == Summation::sparse
            ? sparse_gram(transposed(std::get<Sparse>(problem.data.x)), roots.data(),
                          space->row_factors.roots, problem.worker)
            : row_gram(problem.rows, space->row_factors, {moments.means.data(), roots.data()},
                       how == Summation::single, problem.worker);
    const double epsilon = summation_error(how, numbers_in(problem.data.x) / problem.n + 1) *
                           rotate_gram(gram, *space);
    Pencil pencil({std::move(gram), space->mask, epsilon}, {space->mask});
    const char* name = how == Summation::single  ? "dual float Gram"
                       : how == Summation::dense ? "dual Gram"
                                                 : "dual sparse Gram";
    return std::make_unique<DualRoute>(name, std::move(space), std::move(pencil),
                                       /*is_independent=*/false);
}

std::unique_ptr<DirectRoute> dual_qr(const Problem& problem, const Moments& moments) {
    auto space = make_space(problem, moments, safe_limit);
    if (!space) return nullptr;
    const size_t n = problem.n, first_heavy = space->free_count();
    Worker& worker = problem.worker;
    HouseholderFactor r(n, 0, worker);
    r.absorb_rows(space->apart().size() - first_heavy, worker, [&](Range heavy, Panel tile) {
        for (size_t c = 0; c < heavy.size(); ++c) {
            const Numbers values = space->heavy_column(first_heavy + heavy.begin + c);
            for (size_t i = 0; i < values.size(); ++i)
                column(tile, space->pivots()[i])[c] = values[i];
        }
    });
    const Numbers roots = light_roots(*space);
    const Indices& pivots = space->pivots();
    space->coupling = {pivots.size(), padded(n)};
    OwnedPanel on_pivots(pivots.size(), r.tile_rows());
    Buffer scratch;
    r.absorb_rows(problem.m, worker, [&](Range features, Panel tile) {
        const Panel columns = make_tile(scratch, features.size(), n);
        problem.rows.read({0, n}, features, space->row_factors,
                          {moments.means.data(), roots.data()}, columns);
        space->rotate(columns);
        for (size_t i = problem.fits_intercept; i < pivots.size(); ++i) {
            for (size_t c = 0; c < columns.count; ++c)
                on_pivots.column(i)[c] = column(columns, c)[pivots[i]];
        }
        add_product(as_const(columns), n, as_const(on_pivots.panel()), space->coupling.panel());
        for (size_t c = 0; c < columns.count; ++c)
            kernels().multiply(column(columns, c), n, space->mask.data());
        kernels().transpose(as_slice(as_const(columns), n), tile);
    });

    bool is_independent = false;
    if (const auto factor = Factor::of_qr(r, worker))
        is_independent = factor->condition(Numbers(n, space->clearance(0))).is_clear;
    Pencil pencil(std::move(r), {space->mask});
    return std::make_unique<DualRoute>("dual QR", std::move(space), std::move(pencil),
                                       is_independent);
}

}  // namespace ridgeloss::detail
