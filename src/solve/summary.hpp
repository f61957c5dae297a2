#pragma once

namespace ridgeloss::detail {

/// How the solve of one model ended.
struct Summary {
    const char* route = nullptr;  ///< null until one has finished
    int corrections = 0;          ///< the first solve among them
};

}  // namespace ridgeloss::detail
