// Some rows of the data, as data of their own, in the type and layout that they have.
#pragma once

#include <memory>

#include "ridgeloss/ridgeloss.hpp"
#include "support/numbers.hpp"
#include "support/range.hpp"

namespace ridgeloss::detail {

/// Row numbers, in any order.
struct Listed {
    const size_t* data;
    size_t size;

    [[nodiscard]] const size_t* begin() const { return data; }
    [[nodiscard]] const size_t* end() const { return data + size; }
    [[nodiscard]] Listed slice(Range part) const { return {data + part.begin, part.size()}; }
};

/// A view where the rows are consecutive and dense, and else a copy.
class Subset {
public:
    /// A sparse X is CSR. There is at least one row.
    Subset(const Data& all, Listed rows);
    /// All rows of CSC, as CSR.
    Subset(Data all, const Sparse& by_columns);
    Subset(const Subset&) = delete;
    Subset& operator=(const Subset&) = delete;

    Data data;

private:
    std::byte* allocate(size_t bytes);
    Dense gather(const Dense& x, Listed rows);
    Columns gather(const Columns& x, Listed rows);
    Sparse gather(const Sparse& x, Listed rows);

    std::vector<std::unique_ptr<std::byte[]>> memory_;
    std::vector<Vector> columns_;
};

}  // namespace ridgeloss::detail
