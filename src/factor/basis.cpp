#include "factor/basis.hpp"

#include <cmath>

#include "factor/householder.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t step = 48;  // columns that stay in cache between two products

/// Calls `use(range)` on pieces of the columns.
template <class Use>
void share_columns(Range columns, size_t rows, Worker& worker, Use use) {
    for_blocks({divide_up(columns.size(), step), 4 * rows * columns.size()}, worker,
               [&](size_t block, Worker& helper) {
                   use(columns.piece(block, step));
                   helper.progress(4 * rows * step);
               });
}

/// columns[c] += multipliers[c] * line
void add_multiples(const double* line, size_t length, const double* multipliers, Panel columns) {
    Prefetch none{};
    kernels().plain.combine(as_slice({line, 0, 1}, length), {multipliers, 1, columns.count},
                            {columns, Write::add}, none);
}

}  // namespace

void reflect_onto_first(double* pivot, Panel columns, size_t rows, Worker& worker) {
    const double* v = pivot + 1;
    const double tau = make_reflection(pivot[0], pivot + 1, rows - 1);
    if (tau == 0) return;
    share_columns({0, columns.count}, rows, worker, [&](Range piece) {
        const Panel own = select(columns, piece), tails = from(own, 1);
        double products[step];
        Prefetch none{};
        kernels().plain.dots(as_slice(as_const(tails), rows - 1), {v, 0, 1},
                             {{products, 0, 1}, Write::replace}, none);
        for (size_t c = 0; c < own.count; ++c) {
            products[c] = -tau * (own.data[c * own.stride] + products[c]);
            own.data[c * own.stride] += products[c];
        }
        add_multiples(v, rows - 1, products, tails);
    });
}

size_t find_basis(Panel columns, size_t rows, std::vector<Candidate>& candidates, Worker& worker) {
    // The columns from `rank` to `open` are undecided. Above row `rank` they hold coefficients.
    size_t rank = 0, open = columns.count;
    Numbers basis_noise, left(open);  // `left` is the norm of what the basis leaves, or 0 if noise
    const auto column = [&](size_t j) { return columns.data + j * columns.stride; };
    const auto swap = [&](size_t a, size_t b) {
        if (a != b) std::swap_ranges(column(a), column(a) + rows, column(b));
        std::swap(candidates[a], candidates[b]);
        std::swap(left[a], left[b]);
    };

    for (;; ++rank) {
        share_columns({rank, open}, rows, worker, [&](Range piece) {
            Buffer scratch;
            double* inherited = scratch.reserve(rank);
            for (size_t j = piece.begin; j < piece.end; ++j) {
                std::copy_n(column(j), rank, inherited);
                kernels().multiply(inherited, rank, basis_noise.data());
                const double noise = candidates[j].noise * candidates[j].noise +
                                     kernels().sum_of_squares(inherited, rank);
                const double squares = kernels().sum_of_squares(column(j) + rank, rows - rank);
                left[j] = squares > noise ? std::sqrt(squares) : 0;
            }
        });
        for (size_t j = open; j-- > rank;) {
            if (left[j] > 0) continue;
            std::fill(column(j) + rank, column(j) + rows, 0.0);
            candidates[j].reach = rank;
            swap(j, --open);
        }
        if (rank == open) return rank;

        const auto merit = [&](size_t j) {
            return std::pair(candidates[j].is_free, left[j] * candidates[j].size);
        };
        size_t best = rank;
        for (size_t j = rank + 1; j < open; ++j) best = merit(j) > merit(best) ? j : best;
        swap(rank, best);
        basis_noise.push_back(candidates[rank].noise);

        double* pivot = column(rank);
        reflect_onto_first(pivot + rank, from(select(columns, {rank + 1, open}), rank), rows - rank,
                           worker);
        share_columns({rank + 1, open}, rank, worker, [&](Range piece) {
            double multipliers[step];
            for (size_t j = piece.begin; j < piece.end; ++j) {
                multipliers[j - piece.begin] = -(column(j)[rank] /= pivot[rank]);
            }
            add_multiples(pivot, rank, multipliers, select(columns, piece));
        });
    }
}

}  // namespace ridgeloss::detail
