// The boundary between portable code and the inner loops, which are compiled once per instruction
// set. Only plain data crosses it: an inline function used on both sides could be linked in its AVX
// form and then run on a CPU without AVX.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/doubled.hpp"
#include "kernels/rotation.hpp"
#include "ridgeloss/views.hpp"

namespace ridgeloss::detail {

using std::ptrdiff_t;
using std::size_t;

/// Kernels store whole vectors, so every output has room up to a multiple of this many numbers.
constexpr size_t max_lanes = 8;

/// The models that `dots` and `combine` serve with one load of X, at most.
constexpr size_t dot_models = 3;
constexpr size_t combine_models = 6;

/// Part of X, as `count` contiguous lines of `length` numbers: rows if X is row-major, columns if
/// it is column-major. The kernels do not know which.
struct DenseSlice {
    Type type;         ///< one that is_read_in_place()
    const void* data;  ///< the first line; if listed, an array of `const double*`
    ptrdiff_t stride;  ///< in elements; unused if listed
    size_t count;
    size_t length;
    bool is_listed = false;
    /// Whether `dots` is to take its lines from far apart. Memory serves a few streams faster than
    /// one.
    bool is_in_streams = false;
};

/// `count` contiguous columns of doubles, usually one per model, `stride` numbers apart. In doubled
/// precision each column is followed by its low parts.
template <class T>
struct PanelOf {
    T* data;
    size_t stride;
    size_t count;
    size_t low = 0;  ///< in doubled precision, each number's low part lies this many further on
};
using Panel = PanelOf<double>;
using ConstPanel = PanelOf<const double>;

enum class Precision : std::uint8_t { plain, doubled };

/// Of a number that a double cannot hold: its nearest double, or what that leaves.
enum class Part : std::uint8_t { high, low };

enum class Write : std::uint8_t { replace, add };

/// Where a product goes.
struct Destination {
    Panel panel;
    Write write;
};

/// Memory to fetch while computing on something else.
struct Prefetch {
    std::uintptr_t next;
    size_t step;  ///< bytes per vector loaded
};

constexpr size_t max_sparse_entries = 2048;
constexpr size_t max_sparse_lines = 256;

/// Which arrays of a sparse matrix to fetch ahead. Where both products read the same entries, each
/// takes one, so that memory is busy during both.
enum class Fetch : std::uint8_t { both, indices, values };

/// Consecutive entries of a CSR or CSC matrix, within the two limits above.
struct SparseSlice {
    const double* values;
    const void* indices;
    bool has_wide_indices;  ///< 64 bits, not 32
    size_t index_limit;     ///< every index is checked to be below this, as it is used
    size_t stored_indices;  ///< that may be read, to the end of the matrix
    const size_t* bounds;   ///< line l is entries bounds[l] to bounds[l + 1]; bounds[0] is 0
    size_t count;
    size_t common_length;  ///< of all lines, or 0
    Fetch fetch;
};

struct LineBounds {
    bool ascend;
    size_t common_length;  ///< or 0
};

/// A tile's rows, apart from X. A null pointer stands for the default: zeros for y, else ones.
struct TileRows {
    size_t size;
    ConstPanel y;  ///< with a stride of 0 if all models share it
    const double* weights;
    const double* intercept_column;
    double weight_scale;
};

/// Consecutive rows of a DenseSlice.
struct RowSample {
    bool are_lines;
    size_t first;
    size_t count;
    const double* weights;  ///< of these rows; null for ones
};

/// For each column of a slice. The sums are added to.
struct ShiftedColumns {
    const double* shifts;
    double* sums;     ///< of weight * (x - shift)
    double* squares;  ///< of weight * (x - shift)^2
};

/// What some rows contribute for one model.
struct ModelSums {
    Doubled squares;       ///< of weight * residual^2
    Doubled residuals;     ///< of weight * residual * intercept_column
    double y_squares;      ///< of weight * y^2; of models that share y, only the first has it
    double sampled_sizes;  ///< of weight * (|x| . |w|)^2 in the sampled rows, or somewhat more
};

/// Some features of some models. A null pointer stands for factors of 1.
struct Penalty {
    size_t size;
    ConstPanel w;
    const double* factors;
    const double* alphas;
};

/// Every form of the kernels cuts packed columns into strips whose width divides this.
constexpr size_t strip_multiple = 48;

/// A matrix A of `depth` rows, laid out for the product A'A: strip after strip, each by rows.
struct Packed {
    void* data;
    bool is_single;  ///< floats, which take half the time, and not doubles
    size_t depth;
};

/// (x - shift) * factor, for each line or for each place along the lines. Either may be null.
struct Adjustment {
    const double* shifts;
    const double* factors;
};

struct Packing {
    bool lines_are_rows;  ///< of the packed matrix
    size_t first_column;  ///< a multiple of strip_multiple
    Adjustment by_line;
    Adjustment by_place;  ///< only one of the two has shifts
};

/// Part of a lower triangle. Both begin at multiples of strip_multiple.
struct Rectangle {
    size_t row_begin, row_end;
    size_t col_begin, col_end;
};

/// x becomes ((x - shift) + low) * factor * root. `lows` and `roots` may be null.
struct ColumnChange {
    double shift;
    const double* lows;
    double factor;
    const double* roots;
};

/// The terms (scale * factors[i]) * (unit * values[i]) of one column, which may have low parts.
struct Terms {
    ConstPanel values;
    double unit = 1;  ///< a power of two
    double scale = 1;
    const double* factors = nullptr;  ///< null for ones
};

/// w_j = scales[j] z_j + carries[j] w_(j-1)
struct Recurrence {
    const double* scales;
    const double* carries;
};

/// The three steps of the pass, in one precision. In doubled precision all panels have low parts,
/// and dense slices are of doubles.
struct Steps {
    /// to[c][l] gets line l . vectors[c]
    void (*dots)(const DenseSlice& x, const ConstPanel& vectors, const Destination& to,
                 Prefetch& ahead);
    /// to[c] gets the sum over l of coefficients[c][l] * line l
    void (*combine)(const DenseSlice& x, const ConstPanel& coefficients, const Destination& to,
                    Prefetch& ahead);

    /// dots and combine on interleaved panels, whose columns hold all models of one row or feature:
    /// 1 or a multiple of max_lanes, and then any low parts. They add to `out`, and return false at
    /// an index that is out of range. In plain precision, `squares` may ask for the sum of the
    /// squares of all terms, which is added for each model.
    bool (*sparse_dots)(const SparseSlice& x, const ConstPanel& vectors, const Panel& out);
    bool (*sparse_combine)(const SparseSlice& x, const ConstPanel& coefficients, const Panel& out,
                           double* squares);

    /// Adds to each model's sums. With `keep`, it also turns each prediction into
    /// weight * (prediction + intercept - y); without, it leaves out the sum of those.
    void (*residuals)(const TileRows& rows, const ConstPanel& intercepts, const Panel& predictions,
                      bool keep, ModelSums* sums);
};

struct Kernels {
    const char* name;
    size_t lanes;
    Steps plain;
    Steps doubled;

    /// Adds to sizes[c] a bound on the weighted norm of |x| |w[c]| over the sampled rows.
    void (*sizes)(const DenseSlice& x, const RowSample& sample, const ConstPanel& w, double* sizes);
    /// Of all rows of a slice.
    void (*shifted_sums)(const DenseSlice& x, const RowSample& rows, const ShiftedColumns& out);
    /// Writes 0, and then each of `ends` less `origin`.
    LineBounds (*read_bounds)(const Vector& ends, size_t origin, size_t* bounds);

    /// Adds alpha * sum(f * w^2) to each total.
    void (*penalties)(const Penalty& penalty, Doubled* totals);
    /// out = 2 * (sums * scale + alpha * f * w). Returns whether all of it is finite.
    bool (*slopes)(const Penalty& penalty, const ConstPanel& sums, double scale, const Panel& out);

    void (*pack)(const DenseSlice& x, const Packing& packing, const Packed& out);
    /// One column, at any place. It follows the packing of the columns before it.
    void (*pack_column)(const double* values, size_t column, const Packed& out);
    /// Adds sign * A'A to `lower`, which has room for whole vectors of floats both ways. Next to
    /// the diagonal it also writes above it. The Prefetch's step is per row of A and strip.
    void (*rank_update)(const Packed& a, const Rectangle& part, double sign, const Panel& lower,
                        Prefetch& ahead);

    /// Of a symmetric matrix, `lower` is some columns from the first one's diagonal down, `rows`
    /// numbers. Adds to `out` the product with x of these, and of their mirror image.
    void (*symmetric_product)(const ConstPanel& lower, size_t rows, const double* x, double* out);

    /// Runs the recurrence along each row of z, and writes its sum of w^2. `out` gets w, or is
    /// null.
    void (*whiten)(const ConstPanel& z, size_t rows, const Recurrence& recurrence, const Panel& out,
                   double* squares);
    /// Of each row of `a` with that of `b`, which is laid out alike.
    void (*row_dots)(const ConstPanel& a, const double* b, size_t rows, double* out);

    /// Rotates a row `x` against the first `rows` of some columns: a multiple of `lanes`, and at
    /// most `lanes`. `lows` is laid out as the columns are, or is null. A rotation is three
    /// numbers.
    void (*rotate_columns)(const Panel& columns, double* lows, size_t rows, const double* rotations,
                           double* x);

    /// NaN if a weight is negative.
    double (*sum_of_weights)(const double* weights, size_t size);
    double (*sum_of_squares)(const double* values, size_t size);
    /// The largest magnitude.
    double (*largest)(const double* values, size_t size);
    void (*adjust)(double* values, size_t size, const ColumnChange& change);
    void (*scale)(double* values, size_t size, double factor);
    void (*multiply)(double* values, size_t size, const double* factors);
    void (*add)(double* values, size_t size, const double* terms);
    /// In both, runs of `low` high parts alternate with runs of their low parts.
    void (*add_doubled)(double* values, size_t size, const double* terms, size_t low);
    /// Adds to one column in doubled precision, and leaves each high part the nearest double.
    void (*add_terms)(const Panel& totals, size_t size, const Terms& terms);

    /// Converts to double. Writes exactly `values.size` numbers.
    void (*widen)(const Vector& values, double* out);
    /// The same for Part::low.
    void (*widen_remainders)(const Vector& values, double* out);
    /// out[j][l] = number j of line l
    void (*transpose)(const DenseSlice& x, const Panel& out);
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

/// The set chosen for this CPU.
const Kernels& kernels();

}  // namespace ridgeloss::detail
