#pragma once

namespace ridgeloss::detail {

/// How the solve of one model ended.
struct Summary {
    const char* route = nullptr;  ///< null until one has finished
    int corrections = 0;          ///< the first solve among them
    double error =
        0;  ///< what w may be off by, for columns of unit norm in the scale of the Problem
};

}  // namespace ridgeloss::detail
