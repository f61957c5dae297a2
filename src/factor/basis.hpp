// Which columns are dependent, and on what: a QR factorisation with column pivoting.
//
// The largest columns become the basis first. A column is set aside as soon as what the basis
// leaves of it is within its noise and that of the columns that it is made of. It then has exactly
// no part in the smaller columns that follow, where its rounding errors would pass for signal.
#pragma once

#include "readers/rows.hpp"

namespace ridgeloss::detail {

struct Candidate {
    size_t feature;
    double noise;      ///< relative to the column's norm
    double size;       ///< the norm, over the root of the penalty factor if that is not 0
    bool is_free;      ///< unpenalised, which goes before any size
    size_t reach = 0;  ///< of a dependent column: it is made of this many of the basis
};

/// Takes columns of unit norm, with a Candidate each, and returns the size r of the basis. Both are
/// reordered to have the basis first. The first r rows of each later column become its
/// coefficients.
size_t find_basis(Panel columns, size_t rows, std::vector<Candidate>& candidates, Worker& worker);

/// Reflects all columns so that `pivot`, of `rows` numbers, has only its first. `pivot` is spoiled
/// below that.
void reflect_onto_first(double* pivot, Panel columns, size_t rows, Worker& worker);

}  // namespace ridgeloss::detail
