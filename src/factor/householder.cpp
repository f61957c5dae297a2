// Blocked Householder QR of R stacked on a tile of new rows, as in LAPACK's dtpqrt, built from the
// same two products as the pass. Reflection j is I - tau [e_j; v][e_j; v]': it touches one row of
// R, and its v takes the place of the tile's column j.
#include "factor/householder.hpp"

#include <cmath>

namespace ridgeloss::detail {
namespace {

constexpr size_t bundle = max_lanes;  // reflections that are applied together

/// The Euclidean norm of `head` and `values` together, or zero if `values` are all zero.
double joint_norm(double head, const double* values, size_t size) {
    const double squares = kernels().sum_of_squares(values, size), total = squares + head * head;
    if (squares > 1 / (safe_limit * safe_limit) && total < safe_limit * safe_limit)
        return std::sqrt(total);
    if (std::isnan(total)) return total;

    // The squares have overflowed or underflowed, or are all zero.
    double largest = 0, scaled = 0;
    for (size_t i = 0; i < size; ++i) largest = std::max(largest, std::abs(values[i]));
    if (largest == 0) return 0;
    for (size_t i = 0; i < size; ++i) scaled += (values[i] / largest) * (values[i] / largest);
    return std::hypot(head, largest * std::sqrt(scaled));
}

}  // namespace

double norm(const double* values, size_t size) { return joint_norm(0, values, size); }

double make_reflection(double& diagonal, double* values, size_t size) {
    const double length = joint_norm(diagonal, values, size);
    if (length == 0) return 0;
    if (length < 1 / (safe_limit * safe_limit)) {
        // Subnormal numbers have too few digits for an orthogonal reflection. What rounding leaves
        // of repeated columns gets this small.
        kernels().scale(values, size, safe_limit);
        diagonal *= safe_limit;
        const double tau = make_reflection(diagonal, values, size);
        diagonal /= safe_limit;
        return tau;
    }
    const double reflected = -std::copysign(length, diagonal), head = diagonal - reflected;
    diagonal = reflected;
    kernels().scale(values, size, 1 / head);
    return -head / reflected;
}

/// A bundle's reflections together are I + V T V', with T upper triangular (the compact WY form).
struct HouseholderFactor::Bundle {
    Range cols;
    bool is_identity = true;
    double t[bundle][bundle] = {};
};

HouseholderFactor::HouseholderFactor(size_t order, size_t targets, Worker& worker)
    : order_(order), cols_(order + targets), norms_(targets) {
    const size_t last = (std::max<size_t>(order, 1) - 1) / bundle * bundle;
    grow(r_, place(last, cols_), worker);
}

HouseholderFactor HouseholderFactor::identity(size_t order, Worker& worker) {
    HouseholderFactor r(order, 0, worker);
    for (size_t j = 0; j < order; ++j) r.r_[r.place(j - j % bundle, j) + j % bundle] = 1;
    return r;
}

void grow(std::vector<double>& values, size_t size, Worker& worker) {
    values.reserve(size);
    for_pieces({values.size(), size}, size_t{1} << 17, [&](Range piece) {
        values.resize(piece.end);
        worker.progress(8 * piece.size());
    });
}

size_t HouseholderFactor::place(size_t first, size_t col) const {
    // Each bundle stores only the columns from its own first one on.
    const size_t before = first * cols_ - first * (first - bundle) / 2;
    return before + (col - first) * bundle;
}

HouseholderFactor::Bundle HouseholderFactor::factor_bundle(size_t first, Panel tile, size_t rows,
                                                           Prefetch& ahead) {
    const Kernels& kernel = kernels();
    Bundle result{{first, std::min(first + bundle, order_)}};
    const size_t count = result.cols.size();
    const Panel columns = select(tile, result.cols);
    double* r = &r_[place(first, first)];

    for (size_t j = 0; j < count; ++j) {
        double* v = columns.data + j * columns.stride;
        const double tau = make_reflection(r[j * bundle + j], v, rows);
        if (tau == 0) continue;
        result.is_identity = false;

        // Products with the earlier v's extend T; those with the later columns update them.
        double products[bundle];
        kernel.plain.dots(as_slice(as_const(columns), rows), {v, 0, 1},
                          {{products, 0, 1}, Write::replace}, ahead);
        for (size_t c = j + 1; c < count; ++c) {
            products[c] = -tau * (r[c * bundle + j] + products[c]);
            r[c * bundle + j] += products[c];
        }
        if (j + 1 < count) {
            kernel.plain.combine(as_slice({v, 0, 1}, rows), {products + j + 1, 1, count - j - 1},
                                 {select(columns, {j + 1, count}), Write::add}, ahead);
        }
        for (size_t i = 0; i < j; ++i) {
            double sum = 0;
            for (size_t l = i; l < j; ++l) sum += result.t[i][l] * products[l];
            result.t[i][j] = -tau * sum;
        }
        result.t[j][j] = -tau;
    }
    return result;
}

void HouseholderFactor::reflect(const Bundle& found, Range cols, Panel tile, size_t rows,
                                Prefetch& ahead) {
    if (found.is_identity) return;
    const Kernels& kernel = kernels();
    const DenseSlice v = as_slice(as_const(select(tile, found.cols)), rows);
    const DenseSlice t = as_slice({&found.t[0][0], bundle, v.count}, bundle);

    constexpr size_t step = combine_models;  // they stay in L1 between the two products
    for_pieces(cols, step, [&](Range piece) {
        const Panel columns = select(tile, piece);
        double* r = &r_[place(found.cols.begin, piece.begin)];
        const size_t count = piece.size();
        alignas(64) double products[step * bundle], updates[step * bundle];
        std::copy_n(r, count * bundle, products);
        kernel.plain.dots(v, as_const(columns), {{products, bundle, count}, Write::add}, ahead);
        kernel.plain.combine(t, {products, bundle, count},
                             {{updates, bundle, count}, Write::replace}, ahead);
        kernel.add(r, count * bundle, updates);
        kernel.plain.combine(v, {updates, bundle, count}, {columns, Write::add}, ahead);
    });
}

size_t HouseholderFactor::loads_to_absorb(size_t rows) const {
    return divide_up(rows, kernels().lanes) * order_ * (6 + (2 * cols_ - order_) / 4);
}

void HouseholderFactor::absorb(Panel tile, size_t rows, Worker& worker, Prefetch ahead) {
    // The columns to the right meet several bundles in a row while they are in cache, and threads
    // can share them out. Each column's arithmetic is the same whoever does it.
    constexpr size_t bundles_together = 6, chunk = 48;
    Bundle group[bundles_together];
    for_pieces({0, order_}, bundles_together * bundle, [&](Range own) {
        const Range later{own.end, cols_};
        const size_t count = divide_up(own.size(), bundle);
        for (size_t p = 0; p < count; ++p) {
            group[p] = factor_bundle(own.begin + p * bundle, tile, rows, ahead);
            reflect(group[p], {group[p].cols.end, own.end}, tile, rows, ahead);
        }
        const size_t work_per_column = own.size() * rows / 2;
        worker.progress(own.size() * work_per_column);
        for_blocks({divide_up(later.size(), chunk), later.size() * work_per_column}, worker,
                   [&](size_t block, Worker& helper) {
                       Prefetch none{};
                       for (size_t p = 0; p < count; ++p) {
                           reflect(group[p], later.piece(block, chunk), tile, rows,
                                   &helper == &worker ? ahead : none);
                       }
                       helper.progress(chunk * work_per_column);
                   });
    });
    for (size_t c = 0; c < norms_.size(); ++c) {
        const double total = joint_norm(norms_[c], tile.data + (order_ + c) * tile.stride, rows);
        if (total != 0) norms_[c] = total;
    }
}

double HouseholderFactor::at(size_t row, size_t col) const {
    return r_[place(row - row % bundle, col) + row % bundle];
}

void HouseholderFactor::merge(const HouseholderFactor& other, Worker& worker) {
    absorb_rows(order_ + 1, worker, [&](Range rows, Panel tile) { other.copy_rows(rows, tile); });
}

void HouseholderFactor::copy_rows(Range rows, Panel out) const {
    for (size_t col = 0; col < cols_; ++col) {
        for (size_t i = rows.begin; i < rows.end; ++i) {
            double value = 0;
            if (i <= col) {
                value = i < order_ ? at(i, col) : norms_[col - order_];
            }
            out.data[col * out.stride + i - rows.begin] = value;
        }
    }
}

}  // namespace ridgeloss::detail
