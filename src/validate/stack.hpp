// Several parts as one matrix of ordinary weighted rows, which every method can take.
//
// A compressed part has p rows: its means, and R. A reflection that takes the first unit vector to
// the constant one turns them into p rows of equal weight, with the same means and products. These
// stand in for the part's own rows, in a training set and in a sum of squared errors.
#pragma once

#include "solve/problem.hpp"

namespace ridgeloss::detail {

class Stack {
public:
    /// At least one part has rows. Large offsets are taken out if `centres`.
    Stack(const std::vector<Data>& parts, bool centres, Worker& worker);
    Stack(const Stack&) = delete;
    Stack& operator=(const Stack&) = delete;

    Data data;  ///< CSR if any part is sparse
    Problem::Origin origin;
    Indices starts;  ///< of each part's rows, and then their end
    Numbers shifts;  ///< what was taken from each column of [X y]

private:
    Numbers x_, y_;
};

}  // namespace ridgeloss::detail
