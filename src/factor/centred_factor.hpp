// The centred factor of readers/centring.hpp, which compression, batches, Dask and streams all make
// and merge. A part that is compressed enters as its R, and as one row at its means with all its
// weight. So two factors merge as Chan, Golub and LeVeque merge variances:
//
//     R'R = R1'R1 + R2'R2 + (W1 W2 / W) (means1 - means2)(means1 - means2)'.
#pragma once

#include "factor/moments.hpp"

namespace ridgeloss::detail {

struct Factored {
    Moments moments;
    Doubled weight;  ///< as Rows::read_factors gives it
};

/// Both write R to `out`, which has the columns of [X y], and one row fewer than the whole factor.
/// Absent if a value is bad or a norm is out of range.
std::optional<Factored> factor_by_qr(const Rows& rows, Panel out, Worker& worker);
/// For more than m + 2 rows, none of them compressed. Absent also if it would keep fewer than 12
/// digits.
std::optional<Factored> factor_by_gram(const Rows& rows, Panel out, Worker& worker);

/// Rows::inherited_noise, for a merge of these rows.
Numbers noise_of_parts(const Rows& rows);

}  // namespace ridgeloss::detail
