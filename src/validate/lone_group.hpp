// A group that alone determines some parameters, as the only rows of a level do. At a penalty of 0,
// its block of I - H has null vectors V. With z = H(0)^-1 A_g'V, the weights that only it can see,
//
//     (I - H) V = penalty A H^-1 P z,
//
// and nothing cancels there. Write e = e_K + V s, where e_K is zero on one row for each null
// vector. With G = A_g H^-1 P z, and the penalty divided out of the second line,
//
//     (I - H)_KK e_K + penalty G_K s = r_K,
//             G_K'e_K +     V'G s    = z'P w.
//
// At a penalty of 0, that is the fit of least penalty among the training set's minimisers.
#pragma once

#include "validate/hat_matrix.hpp"

namespace ridgeloss::detail {

class LoneGroup {
public:
    /// The hat matrix is primal, and its reduction holds for a penalty of 0.
    LoneGroup(const Validation& validation, const DirectRoute& route, const HatMatrix& hat,
              size_t group, Worker& worker);

    /// z, with a row for each feature and room for one more. Only the other rows can confirm that
    /// they do not see it.
    [[nodiscard]] ConstPanel unseen() const { return unseen_.panel(); }

    struct Residuals {
        OwnedPanel e;  ///< weighted, for each target
        double error;  ///< typical, per norm of e and energy of x
    };
    /// For one of the solutions' alphas.
    [[nodiscard]] std::optional<Residuals> solve(const Solutions& solutions, size_t alpha,
                                                 double penalty) const;

private:
    /// T^-1 x
    [[nodiscard]] OwnedPanel divided(const Tridiagonal& t, ConstPanel x) const;
    [[nodiscard]] Triangle block_of(const Tridiagonal& t) const;
    void find_unseen(const DirectRoute& route, const Tridiagonal& t, size_t features);

    const HatMatrix& hat_;
    Worker& worker_;
    Listed rows_;
    size_t length_;
    OwnedPanel z_;      // a column for each row
    OwnedPanel nulls_;  // V
    Numbers is_kept_;   // 1 for the rows K, or 0
    OwnedPanel unseen_;
    OwnedPanel penalised_;  // B P z
};

}  // namespace ridgeloss::detail
