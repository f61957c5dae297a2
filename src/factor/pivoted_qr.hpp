// Which columns are dependent, and on what: A_D = A_B C for a basis B, by a Householder QR with
// column pivoting (Businger and Golub, 1965) and the rule of rank.hpp.
//
// The largest columns become the basis first, which keeps C small in the units of the penalty. A
// dependent column is made only of those that were in the basis when it fell to its noise. In the
// smaller ones that follow, its rounding errors would pass for signal.
#pragma once

#include "factor/tsqr.hpp"

namespace ridgeloss::detail {

struct Candidate {
    size_t feature;
    double size;       ///< the norm, over the root of the penalty factor if that is not 0
    bool is_free;      ///< unpenalised, which goes before any size
    size_t reach = 0;  ///< of a dependent column: it is made of this many of the basis
};

struct Dependences {
    std::vector<Candidate> basis, dependents;
    OwnedPanel coefficients{};  ///< C for columns of unit norm: a column for each dependent one
    double closeness =
        0;  ///< the most that C leaves of one, over its noise: near 0 if they are exact

    /// Ties are broken in the units of the penalty, where an error in C grows by the square of a
    /// dependent column's size over that of the smallest which it is made of.
    [[nodiscard]] double tie_amplification() const;
};

/// Among `candidates`, which are not constant. Absent if a noisy pivot hides columns that count.
std::optional<Dependences> find_dependences(const CentredRows& centred,
                                            const std::vector<Candidate>& candidates,
                                            Worker& worker);

/// A basis that loses no more of any column than this share of its floor, however ill-conditioned
/// that makes it.
Dependences find_span(const CentredRows& centred, const std::vector<Candidate>& candidates,
                      double share, Worker& worker);

/// Reflects all columns so that `pivot`, of `rows` numbers, has only its first. `pivot` is spoiled
/// below that.
void reflect_onto_first(double* pivot, Panel columns, size_t rows, Worker& worker);

}  // namespace ridgeloss::detail
