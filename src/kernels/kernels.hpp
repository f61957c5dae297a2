// The boundary between portable code and the inner loops, which are compiled once per instruction
// set. Only plain data crosses it: an inline function used on both sides could be linked in its AVX
// form and then run on a CPU without AVX.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ridgeloss/views.hpp"

namespace ridgeloss::detail {

using std::ptrdiff_t;
using std::size_t;

/// Kernels store whole vectors, so every output has room up to a multiple of this many numbers.
constexpr size_t max_lanes = 8;

/// The columns of w that `dots` and `combine` serve with one load of X, at most.
constexpr size_t dot_columns = 3;
constexpr size_t combine_columns = 6;

/// `count` contiguous runs of `length` numbers: the rows of a row-major tile or the columns of a
/// column-major one. The kernels do not know which.
struct Lines {
    enum class Kind : std::uint8_t { doubles, floats, listed };
    Kind kind;
    const void* data;  ///< the first line; if listed, an array of `const double*`
    ptrdiff_t stride;  ///< in elements; unused if listed
    size_t count;
    size_t length;
};

/// `count` runs of doubles, one per column of weights. Run c starts at `data + c * stride`.
template <class T>
struct Runs {
    T* data;
    size_t stride;
    size_t count;
};
using In = Runs<const double>;
using Out = Runs<double>;

/// Where a product goes.
struct Target {
    Out out;
    bool overwrite;  ///< rather than add to what is there
};

/// A run of memory to fetch while computing on something else.
struct Prefetch {
    std::uintptr_t next;
    size_t step;  ///< bytes per vector loaded
};

/// One tile of one column. A null pointer stands for the default: zeros for the target, else ones.
struct ResidualInput {
    const double* prediction;
    const double* target;
    const double* weight;
    const double* intercept_column;
    double intercept;
    double weight_scale;
    size_t size;
};

struct ResidualSums {
    double squares;    ///< sum of weight * residual^2
    double residuals;  ///< sum of weight * residual * intercept_column
};

constexpr size_t max_sparse_entries = 2048;

/// At most max_sparse_entries consecutive entries of a CSR or CSC matrix.
struct SparseLines {
    const double* values;
    const void* indices;
    bool wide_indices;     ///< 64 bits, not 32
    size_t index_limit;    ///< every index is checked to be below this, as it is used
    const size_t* bounds;  ///< line l is entries bounds[l] to bounds[l + 1]; bounds[0] is 0
    size_t count;
};

struct Kernels {
    const char* name;

    /// to[c][l] gets lines[l] . vectors[c]
    void (*dots)(const Lines& lines, const In& vectors, const Target& to, Prefetch& ahead);
    /// to[c] gets the sum over l of coefficients[c][l] * lines[l]
    void (*combine)(const Lines& lines, const In& coefficients, const Target& to, Prefetch& ahead);

    /// dots and combine with `width` columns interleaved, 1 or a multiple of max_lanes. They return
    /// false at an index that is out of range.
    bool (*sparse_dots)(const SparseLines& lines, const double* vectors, size_t width, double* out);
    bool (*sparse_combine)(const SparseLines& lines, const double* coefficients, size_t width,
                           double* out);

    /// Writes weight * (prediction + intercept - target) to `out`, which may be the prediction.
    /// If it is null, only the squares are summed.
    ResidualSums (*residual)(const ResidualInput& input, double* out);
    /// NaN if a weight is negative.
    double (*sum_of_weights)(const double* weights, size_t size);
    double (*sum_of_squares)(const double* values, size_t size);
    void (*scale)(double* values, size_t size, double factor);
    void (*multiply)(double* values, size_t size, const double* factors);
    void (*add)(double* values, size_t size, const double* terms);

    /// Converts to double. Writes exactly `values.size` numbers.
    void (*widen)(const Vector& values, double* out);
    /// out[j][l] = lines[l][j]
    void (*transpose)(const Lines& lines, const Out& out);

    size_t lanes;
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

/// The set chosen for this CPU.
const Kernels& kernels();

}  // namespace ridgeloss::detail
