#include "solve/primal/basis.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

std::vector<Candidate> candidates_of(const Problem& problem, const Moments& moments) {
    std::vector<Candidate> candidates;
    for (size_t j = 0; j < problem.m; ++j) {
        if (moments.noise(j).is_constant()) continue;
        candidates.push_back({j, moments.norms[j] / problem.tie_root(j), problem.is_free(j)});
    }
    return candidates;
}

Basis::Basis(const Problem& problem, Dependences dependences)
    : problem_(problem), found_(std::move(dependences)) {
    for (size_t d = 0; d < found_.dependents.size(); ++d) {
        double* c = found_.coefficients.column(d);
        for (size_t i = 0; i < rank(); ++i) {
            if (c[i] != 0) c[i] *= found_.dependents[d].size / found_.basis[i].size;
        }
    }
    for (const bool is_free : {false, true}) couplings_[is_free] = factor_coupling(is_free);
}

/// By a QR of [I; C'], which cannot fail where C is large.
std::optional<Factor> Basis::factor_coupling(bool is_free) const {
    Indices group;
    for (size_t d = 0; d < found_.dependents.size(); ++d) {
        if (found_.dependents[d].is_free == is_free) group.push_back(d);
    }
    if (group.empty()) return std::nullopt;
    HouseholderFactor r = HouseholderFactor::identity(rank(), problem_.worker);
    r.absorb_rows(group.size(), problem_.worker, [&](Range rows, Panel tile) {
        for (size_t i = 0; i < rank(); ++i) {
            if (found_.basis[i].is_free != is_free) continue;
            for (size_t d = rows.begin; d < rows.end; ++d)
                column(tile, i)[d - rows.begin] = found_.coefficients.column(group[d])[i];
        }
    });
    return Factor::of_qr(r, problem_.worker);
}

PenaltyRoot Basis::penalty_root() const {
    PenaltyRoot root{Numbers(rank())};
    for (size_t i = 0; i < rank(); ++i)
        root.diagonal[i] = std::sqrt(problem_.penalty_factors()[feature(i)]);
    const std::optional<Factor>& coupling = couplings_[false];
    if (!coupling) return root;
    root.coupled = {rank(), padded(rank())};
    for (size_t i = 0; i < rank(); ++i) root.coupled.column(i)[i] = root.diagonal[i];
    share_columns(rank(), rank() * rank() / 4, problem_.worker,
                  [&](Range own) { coupling->view().forward(select(root.coupled.panel(), own)); });
    return root;
}

void Basis::spread(Panel theta) const {
    const ConstPanel c = found_.coefficients.panel();
    for (const bool is_free : {false, true}) {
        if (!couplings_[is_free]) continue;
        OwnedPanel z(theta.count, padded(rank())),
            w_d(theta.count, padded(c.count), Precision::doubled),
            taken(theta.count, padded(rank()), Precision::doubled);
        for (size_t model = 0; model < theta.count; ++model) {
            for (size_t i = 0; i < rank(); ++i) {
                if (found_.basis[i].is_free == is_free)
                    z.column(model)[i] =
                        column(theta, model)[feature(i)] * problem_.tie_root(feature(i));
            }
        }
        couplings_[is_free]->solve(z.panel(), nullptr, problem_.worker);
        share_columns(theta.count, 4 * rank() * c.count, problem_.worker, [&](Range models) {
            add_dots(c, rank(), as_const(select(z.panel(), models)),
                     high_parts(select(w_d.panel(), models)));
            for (size_t model = models.begin; model < models.end; ++model) {
                for (size_t d = 0; d < c.count; ++d) {
                    const size_t j = found_.dependents[d].feature;
                    if (found_.dependents[d].is_free != is_free) w_d.column(model)[d] = 0;
                    column(theta, model)[j] += w_d.column(model)[d] / problem_.tie_root(j);
                }
                Prefetch none{};
                kernels().doubled.combine(as_slice(c, rank()), as_const(select(w_d.panel(), model)),
                                          {select(taken.panel(), model), Write::replace}, none);
                for (size_t i = 0; i < rank(); ++i)
                    add_at(theta, model, feature(i),
                           doubled_at(taken.panel(), model, i) *
                               Doubled{-1 / problem_.tie_root(feature(i)), 0});
            }
        });
    }
}

}  // namespace ridgeloss::detail
