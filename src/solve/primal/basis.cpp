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
    for (const Candidate& member : found_.basis) roots_.push_back(problem.tie_root(member.feature));
    for (size_t d = 0; d < found_.dependents.size(); ++d) {
        double* c = found_.coefficients.column(d);
        for (size_t i = 0; i < rank(); ++i) {
            if (c[i] != 0) c[i] *= found_.dependents[d].size / found_.basis[i].size;
        }
    }
    for (const bool is_free : {false, true}) groups_[is_free] = make_group(is_free);
}

double Basis::largest_coefficient() const {
    double largest = 0;
    for (size_t d = 0; d < found_.dependents.size(); ++d)
        largest = std::max(largest, kernels().largest(found_.coefficients.column(d), rank()));
    return largest;
}

/// The factor is by a QR of [I; C] or [I; C'], which cannot fail where C is large.
Basis::Group Basis::make_group(bool is_free) const {
    Group group;
    Indices members;
    for (size_t d = 0; d < found_.dependents.size(); ++d) {
        if (found_.dependents[d].is_free != is_free) continue;
        members.push_back(d);
        group.features.push_back(found_.dependents[d].feature);
    }
    const size_t count = members.size();
    if (count == 0) return group;
    group.c = gather(found_.coefficients.panel(), rank(), members);
    for (size_t d = 0; d < count; ++d) {
        for (size_t i = 0; i < rank(); ++i)
            group.c.column(d)[i] *= found_.basis[i].is_free == is_free;
    }
    const ConstPanel c = as_const(group.c.panel());
    HouseholderFactor r = HouseholderFactor::identity(std::min(count, rank()), problem_.worker);
    r.absorb_rows(std::max(count, rank()), problem_.worker, [&](Range rows, Panel tile) {
        if (count < rank()) return copy(from(c, rows.begin), rows.size(), tile);
        kernels().transpose(as_slice(select(c, rows), rank()), tile);
    });
    group.factor = Factor::of_qr(r, problem_.worker);
    return group;
}

OwnedPanel Basis::dependent_weights(const Group& group, ConstPanel z) const {
    const ConstPanel c = group.c.panel();
    OwnedPanel w_d(z.count, padded(c.count));
    if (!group.factor) return w_d;
    const FactorView factor = group.factor->view();
    share_columns(z.count, rank() * c.count, problem_.worker, [&](Range own) {
        const Panel out = select(w_d.panel(), own);
        OwnedPanel left(own.size(), padded(rank())), step(own.size(), padded(c.count));
        copy(select(z, own), rank(), left.panel());
        if (c.count >= rank()) {
            factor.forward(left.panel());
            factor.backward(left.panel());
            return add_dots(c, rank(), as_const(left.panel()), out);
        }
        // These are normal equations, so they are corrected once (Bjorck, 1987).
        for (int round = 0; round < 2; ++round) {
            add_dots(c, rank(), as_const(left.panel()), step.panel());
            factor.forward(step.panel());
            factor.backward(step.panel());
            for (size_t k = 0; k < own.size(); ++k) {
                kernels().add(column(out, k), c.count, step.column(k));
                kernels().scale(step.column(k), c.count, -1);
            }
            if (round == 0) add_product(c, rank(), as_const(step.panel()), left.panel());
        }
    });
    return w_d;
}

/// (I + C C')^-1 takes z to w_B.
PenaltyMatrix Basis::penalty_matrix() const {
    PenaltyMatrix penalty{Numbers(rank())};
    for (size_t i = 0; i < rank(); ++i)
        penalty.roots[i] = std::sqrt(problem_.penalty_factors()[feature(i)]);
    const Group& group = groups_[false];
    if (group.features.empty() || !problem_.has_penalty()) return penalty;

    Triangle& coupling = penalty.coupling.emplace(rank(), rank(), problem_.worker);
    for (size_t i = 0; i < rank(); ++i) coupling.at(i, i) = -1;
    const OwnedPanel negated = dependent_weights(group, as_const(coupling.panel()));
    share_columns(rank(), rank() * (group.features.size() / 4 + 1), problem_.worker,
                  [&](Range own) {
                      for (size_t i = own.begin; i < own.end; ++i) coupling.at(i, i) = 1;
                      add_product(group.c.panel(), rank(), select(negated.panel(), own),
                                  select(coupling.panel(), own));
                  });
    return penalty;
}

void Basis::spread(Panel theta) const {
    for (const bool is_free : {false, true}) {
        const Group& group = groups_[is_free];
        if (group.features.empty()) continue;
        OwnedPanel z(theta.count, padded(rank()));
        for (size_t model = 0; model < theta.count; ++model) {
            for (size_t i = 0; i < rank(); ++i)
                z.column(model)[i] = column(theta, model)[feature(i)] * roots_[i];
        }
        const OwnedPanel w_d = dependent_weights(group, as_const(z.panel()));
        // What w_D takes over leaves the basis, also that of the other group.
        share_columns(
            theta.count, 4 * rank() * (group.features.size() + 8), problem_.worker,
            [&](Range models) {
                OwnedPanel all(1, padded(found_.dependents.size()), Precision::doubled),
                    taken(1, padded(rank()), Precision::doubled);
                for (size_t model = models.begin; model < models.end; ++model) {
                    for (size_t d = 0, own = 0; d < found_.dependents.size(); ++d) {
                        const Candidate& dependent = found_.dependents[d];
                        const double w = all.column(0)[d] =
                            dependent.is_free == is_free ? w_d.column(model)[own++] : 0;
                        column(theta, model)[dependent.feature] +=
                            w / problem_.tie_root(dependent.feature);
                    }
                    Prefetch none{};
                    kernels().doubled.combine(as_slice(found_.coefficients.panel(), rank()),
                                              as_const(all.panel()),
                                              {taken.panel(), Write::replace}, none);
                    for (size_t i = 0; i < rank(); ++i)
                        add_at(theta, model, feature(i),
                               doubled_at(taken.panel(), 0, i) * Doubled{-1 / roots_[i], 0});
                }
            });
    }
}

}  // namespace ridgeloss::detail
