// The factorisations against their defining identities, at orders that cross their block sizes.
#include <cstring>
#include <random>

#include "check.hpp"
#include "factor/cholesky.hpp"
#include "factor/factor.hpp"
#include "factor/givens.hpp"
#include "factor/gram.hpp"
#include "factor/pencil.hpp"
#include "factor/pivoted_qr.hpp"
#include "factor/reflections.hpp"
#include "factor/triangular.hpp"

namespace rl = ridgeloss;
using namespace rl::detail;

namespace {

/// Column-major, and without padding.
struct Grid {
    size_t rows, cols;
    Numbers values = Numbers(rows * cols);

    double& operator()(size_t i, size_t j) { return values[j * rows + i]; }
    double operator()(size_t i, size_t j) const { return values[j * rows + i]; }
};

template <class At>
Grid tabulate(size_t rows, size_t cols, At at) {
    Grid a{rows, cols};
    for (size_t j = 0; j < cols; ++j) {
        for (size_t i = 0; i < rows; ++i) a(i, j) = at(i, j);
    }
    return a;
}

/// Between -1 and 1.
Grid random_grid(size_t rows, size_t cols) {
    std::mt19937 random(static_cast<unsigned>(rows * 1000 + cols));
    return tabulate(rows, cols,
                    [&](size_t, size_t) { return static_cast<double>(random()) / 0x1p31 - 1; });
}

/// Symmetric and diagonally dominant, in its first `order` rows.
Grid definite(size_t order, size_t below = 0) {
    const Grid a = random_grid(order + below, order);
    return tabulate(a.rows, order, [&](size_t i, size_t j) {
        return i == j ? static_cast<double>(order + j) : a(std::max(i, j), std::min(i, j));
    });
}

Grid transpose(const Grid& a) {
    return tabulate(a.cols, a.rows, [&](size_t i, size_t j) { return a(j, i); });
}

/// A B
Grid operator*(const Grid& a, const Grid& b) {
    Grid product{a.rows, b.cols};
    for (size_t j = 0; j < b.cols; ++j) {
        for (size_t l = 0; l < a.cols; ++l) {
            const double *in = &a.values[l * a.rows], factor = b(l, j);
            double* out = &product(0, j);
            for (size_t i = 0; i < a.rows; ++i) out[i] += in[i] * factor;
        }
    }
    return product;
}

/// Whether A B = C D, by their products with two random vectors, which saves the cubic cost.
bool same_products(const Grid& a, const Grid& b, const Grid& c, const Grid& d) {
    const Grid probes = random_grid(b.cols, 2);
    return close((a * (b * probes)).values, (c * (d * probes)).values);
}

Grid identity(size_t order) {
    return tabulate(order, order, [](size_t i, size_t j) { return i == j; });
}

void fill(Panel out, const Grid& a, Range rows) {
    for (size_t j = 0; j < a.cols; ++j)
        std::copy_n(&a.values[j * a.rows + rows.begin], rows.size(), column(out, j));
}

/// What `change(panel)` makes of x.
template <class Change>
Grid changed(const Grid& x, Change change) {
    OwnedPanel panel(x.cols, padded(x.rows));
    fill(panel.panel(), x, {0, x.rows});
    change(panel.panel());
    return tabulate(x.rows, x.cols, [&](size_t i, size_t j) { return panel.column(j)[i]; });
}

const rl::Execution one_thread{1}, three_threads{3};

/// The Grid from `compute(worker)`, which must have the same bits on one thread and on three.
template <class Compute>
Grid on_any_threads(Compute compute) {
    Worker one(one_thread), three(three_threads);
    Grid a = compute(one);
    const Grid b = compute(three);
    CHECK(a.values.size() == b.values.size());
    CHECK(std::memcmp(a.values.data(), b.values.data(), a.values.size() * sizeof(double)) == 0);
    return a;
}

Triangle triangle_of(const Grid& a) {
    Worker worker(one_thread);
    Triangle lower(a.cols, a.rows, worker);
    for (size_t j = 0; j < a.cols; ++j) {
        for (size_t i = j; i < a.rows; ++i) lower.at(i, j) = a(i, j);
    }
    return lower;
}

Grid lower_part(const Triangle& lower, size_t rows) {
    return tabulate(rows, lower.order(),
                    [&](size_t i, size_t j) { return i < j ? 0 : lower.at(i, j); });
}

HouseholderFactor qr_of(const Grid& a, Range rows, size_t targets, Worker& worker) {
    HouseholderFactor r(a.cols - targets, targets, worker);
    r.absorb_rows(rows.size(), worker, [&](Range own, Panel tile) {
        fill(tile, a, {rows.begin + own.begin, rows.begin + own.end});
    });
    return r;
}

/// Whether R'R = A'A, but for the products of one of the last `targets` columns with another.
bool has_products_of(const Grid& r, const Grid& a, size_t targets) {
    const size_t order = a.cols - targets;
    for (size_t target = order; target < a.cols; ++target) {
        const auto with_target = [&](const Grid& b) {
            return tabulate(b.rows, order + 1,
                            [&](size_t i, size_t j) { return b(i, j < order ? j : target); });
        };
        const Grid left = with_target(r), right = with_target(a);
        if (!same_products(transpose(left), left, transpose(right), right)) return false;
    }
    return true;
}

template <class Test>
void at_every_order(Test test) {
    for (const size_t order : {1U, 7U, 8U, 9U, 65U, 97U, 200U}) {
        const Case named("order " + std::to_string(order));
        test(order);
    }
}

/// Rows of [X y] with two targets, and uneven weights. Every other column of X is mostly zeros, and
/// the rest lie far from zero.
struct Sample {
    size_t n, m;
    Grid xy = random_grid(n, m + 2);
    Numbers weights{}, values{};
    Indices indices{}, offsets{0};

    Sample(size_t rows, size_t features) : n(rows), m(features) {
        for (size_t i = 0; i < n; ++i) {
            weights.push_back(static_cast<double>((i + 1) % 5) / 2);
            for (size_t j = 0; j < m; ++j) {
                xy(i, j) = j % 2 == 0 ? xy(i, j) + 100 : (i + j) % 3 == 0 ? xy(i, j) : 0;
                if (xy(i, j) == 0) continue;
                values.push_back(xy(i, j));
                indices.push_back(j);
            }
            offsets.push_back(values.size());
        }
    }

    [[nodiscard]] rl::Data data(bool is_sparse) const {
        rl::Matrix x = rl::column_major(xy.values.data(), n, m);
        if (is_sparse) x = rl::csr(values, indices, offsets, n, m);
        return {x, rl::column_major(&xy.values[m * n], n, 2), weights};
    }

    [[nodiscard]] Numbers means(bool centres) const {
        double total = 0;
        for (const double weight : weights) total += weight;
        Numbers all = (Grid{1, n, weights} * xy).values;
        for (double& mean : all) mean = centres ? mean / total : 0;
        return all;
    }

    /// sqrt(s) ([X y] - means)
    [[nodiscard]] Grid centred(bool centres) const {
        const Numbers mean = means(centres);
        return tabulate(n, m + 2, [&](size_t i, size_t j) {
            return std::sqrt(weights[i]) * (xy(i, j) - mean[j]);
        });
    }
};

/// Calls `test(sample, centres)` on shapes that are narrow, wide, and of several blocks of rows.
template <class Test>
void on_every_sample(Test test) {
    for (const auto& [n, m] : {std::pair(9U, 0U), {9U, 1U}, {7U, 9U}, {300U, 49U}, {4100U, 8U}}) {
        const Sample sample(n, m);
        for (const bool centres : {true, false}) {
            const Case named(std::to_string(n) + " x " + std::to_string(m) +
                             (centres ? ", centred" : ""));
            test(sample, centres);
        }
    }
}

template <class T>
T present(std::optional<T> result) {
    if (!result) throw std::logic_error("there is no result" + Case::current);
    return std::move(*result);
}

}  // namespace

TEST(cholesky_factors_a_matrix_and_solves_for_the_rows_below) {
    at_every_order([](size_t order) {
        for (const size_t below : {0U, 101U}) {
            const Grid a = definite(order, below);
            const Grid l = on_any_threads([&](Worker& worker) {
                Triangle lower = triangle_of(a);
                CHECK(cholesky(lower, worker));
                return lower_part(lower, a.rows);
            });
            const Grid upper = tabulate(order, order, [&](size_t i, size_t j) { return l(j, i); });
            CHECK(same_products(l, upper, a, identity(order)));
        }
    });
}

TEST(cholesky_refuses_what_is_not_positive_definite) {
    at_every_order([](size_t order) {
        Worker worker(one_thread);
        for (const double last : {0.0, std::nan("")}) {
            Triangle lower = triangle_of(definite(order));
            lower.at(order - 1, order - 1) = last;
            CHECK(!cholesky(lower, worker));
        }
    });
}

TEST(a_semidefinite_factor_finds_the_null_vectors) {
    at_every_order([](size_t order) {
        // Every fifth column is the sum of the two before it.
        Grid a = random_grid(2 * order, order);
        for (size_t j = 4; j < order; j += 5) {
            for (size_t i = 0; i < a.rows; ++i) a(i, j) = a(i, j - 1) + a(i, j - 2);
        }
        const Grid nulls = on_any_threads([&](Worker& worker) {
            Factor::Skipped skipped;
            const Factor factor = present(Factor::of_semidefinite(
                triangle_of(transpose(a) * a), Numbers(order, 1), 1e-15, skipped, worker));
            const OwnedPanel found = factor.null_vectors(skipped, worker);
            // With a column of zeros, so that there is one at all.
            return tabulate(order, skipped.unknowns.size() + 1, [&](size_t i, size_t d) {
                if (d == skipped.unknowns.size()) return 0.0;
                return found.column(d)[i] / found.column(d)[skipped.unknowns[d]];
            });
        });
        const Grid expected = tabulate(order, order / 5 + 1, [&](size_t i, size_t d) {
            return d == order / 5 || i / 5 != d || i % 5 < 2 ? 0 : i % 5 == 4 ? 1 : -1;
        });
        CHECK(close(nulls.values, expected.values));
    });
}

TEST(both_forms_of_the_reduction_solve_at_every_penalty) {
    at_every_order([](size_t order) {
        const Numbers penalties{0.5, 3, 0.5, 40, 1000};
        const Grid gram = definite(order), b = random_grid(order, penalties.size());
        for (const bool is_plain : {true, false}) {
            // Only the relative form takes unpenalised unknowns.
            Numbers roots(order), energies(b.cols);
            for (size_t j = 0; j < order; ++j) roots[j] = static_cast<double>(j % 3 + is_plain);
            const Pencil pencil({triangle_of(gram), Numbers(order, 1), 1e-16}, {roots});
            const Grid x = on_any_threads([&](Worker& worker) {
                const Reduction reduction =
                    is_plain
                        ? pencil.reduce(worker)
                        : present(pencil.reduce(present(pencil.factor(0.5, worker)), 0.5, worker));
                return changed(b, [&](Panel p) {
                    reduction.solve(p, penalties.data(), energies.data(), worker);
                });
            });
            Grid product = gram * x;
            const Grid squares = transpose(b) * x;
            for (size_t c = 0; c < b.cols; ++c) {
                for (size_t j = 0; j < order; ++j)
                    product(j, c) += penalties[c] * roots[j] * roots[j] * x(j, c);
                CHECK(close({energies[c]}, {std::sqrt(squares(c, c))}));
            }
            CHECK(close(product.values, b.values));
        }
    });
}

TEST(substitution_inverts_a_triangle) {
    at_every_order([](size_t order) {
        const Triangle lower = triangle_of(definite(order));
        const Grid l = lower_part(lower, order);
        for (const size_t count : {1U, 9U}) {
            const Grid b = random_grid(order, count);
            const Grid x = changed(b, [&](Panel p) { solve_lower(lower.panel(), p); });
            const Grid z = changed(b, [&](Panel p) { solve_upper(lower.panel(), p); });
            CHECK(close((l * x).values, b.values));
            CHECK(close((transpose(l) * z).values, b.values));
        }
    });
}

TEST(a_factor_of_a_gram_matrix_solves_without_the_unknowns_of_no_scale) {
    at_every_order([](size_t order) {
        const Grid gram = definite(order), b = random_grid(order, 17);
        Numbers scales, roots, energies(b.cols);
        for (size_t j = 0; j < order; ++j) {
            scales.push_back(static_cast<double>((j + 1) % 4));
            roots.push_back(static_cast<double>(j % 3));
        }
        const Grid x = on_any_threads([&](Worker& worker) {
            const Factor factor =
                present(Factor::of_gram(triangle_of(gram), scales, roots, worker));
            return changed(b, [&](Panel p) { factor.solve(p, energies.data(), worker); });
        });
        const Grid h = tabulate(order, order, [&](size_t i, size_t j) {
            return scales[i] * gram(i, j) * scales[j] + (i == j ? roots[i] * roots[i] : 0);
        });
        const Grid kept = tabulate(order, b.cols,
                                   [&](size_t i, size_t c) { return scales[i] > 0 ? b(i, c) : 0; });
        CHECK(same_products(h, x, kept, identity(b.cols)));
        for (size_t j = 0; j < order; ++j) CHECK(scales[j] > 0 || x(j, 0) == 0);
        const Grid squares = transpose(b) * x;
        for (size_t c = 0; c < b.cols; ++c) CHECK(close({energies[c]}, {std::sqrt(squares(c, c))}));
    });
}

TEST(both_factors_estimate_a_known_condition) {
    // The columns of [I; lift 1'] are scaled at will. Equilibrated, all but one of the eigenvalues
    // of their Gram matrix are 1 / (1 + lift^2).
    constexpr double lift = 100;
    at_every_order([&](size_t order) {
        Worker worker(one_thread);
        Numbers scales(order);
        for (size_t j = 0; j < order; ++j) scales[j] = std::ldexp(1.0, static_cast<int>(j % 40));
        const Grid a = tabulate(order + 1, order, [&](size_t i, size_t j) {
            return scales[j] * (i == order ? lift : i == j);
        });
        const Grid gram =
            tabulate(order, order, [&](size_t i, size_t j) { return (i == j) + lift * lift; });
        const double exact = order == 1 ? 1 : std::hypot(1, lift);
        for (const Factor& factor :
             {present(Factor::of_gram(triangle_of(gram), scales, Numbers(order), worker)),
              present(Factor::of_qr(qr_of(a, {0, a.rows}, 0, worker), worker))}) {
            const double estimate = factor.condition().amplification;
            CHECK(estimate >= exact && estimate < 1.3 * exact);
            for (const double share : {0.5, 2.0}) {  // of the smallest singular value
                Numbers clearances = scales;
                for (double& value : clearances) value *= share * std::hypot(1, lift) / exact;
                CHECK(factor.condition(clearances).is_clear == (share < 1));
            }
        }
    });
}

TEST(a_factor_of_a_qr_solves_without_the_columns_of_zeros) {
    at_every_order([](size_t order) {
        Worker worker(one_thread);
        Grid a = definite(order, 3);
        if (order > 1) std::fill_n(&a(0, order - 1), a.rows, 0.0);
        const Factor factor = present(Factor::of_qr(qr_of(a, {0, a.rows}, 0, worker), worker));
        const Grid b = transpose(a) * random_grid(a.rows, 3);
        const Grid x = changed(b, [&](Panel p) { factor.solve(p, nullptr, worker); });
        CHECK(close((transpose(a) * (a * x)).values, b.values));
        CHECK(order == 1 || x(order - 1, 0) == 0);
        CHECK(order == 1 ||
              !Factor::of_qr(qr_of(random_grid(1, order), {0, 1}, 0, worker), worker));
    });
}

TEST(householder_factors_absorb_rows_and_merge) {
    at_every_order([](size_t order) {
        const Grid a = random_grid(order < 10 ? 600 : 120, order + 2);
        const Grid r = on_any_threads([&](Worker& worker) {
            HouseholderFactor factor = qr_of(a, {0, 37}, 2, worker);
            factor.merge(qr_of(a, {37, a.rows}, 2, worker), worker);
            return changed({order + 1, a.cols},
                           [&](Panel p) { factor.copy_rows({0, order + 1}, p); });
        });
        CHECK(has_products_of(r, a, 2));
    });
}

TEST(rotations_take_in_rows_of_any_size) {
    at_every_order([](size_t order) {
        const Grid a = random_grid(12, order + 2);
        for (const double scale : {1.0, 0x1p600, 0x1p-600}) {
            Grid r{order + 1, a.cols}, rows = transpose(a);
            Numbers scratch(3 * order);
            for (double& value : rows.values) value *= scale;
            for (size_t i = 0; i < a.rows; ++i)
                rotate_in({r.values.data(), r.rows, order, 2}, &rows(0, i), scratch.data());
            for (double& value : r.values) value /= scale;
            CHECK(has_products_of(r, a, 2));
        }
    });
}

TEST(reflections_apply_their_product_to_one_side_or_both) {
    at_every_order([](size_t order) {
        // Each begins a row lower, and 35 are more than a block.
        Grid v = random_grid(order, std::min<size_t>(order, 35));
        const Grid x = random_grid(order, 3);
        Grid expected = x;  // Q'x
        Reflections q(order);
        for (size_t j = 0; j < v.cols; ++j) {
            std::fill_n(&v(0, j), j, 0.0);
            const Grid row{1, order, Numbers(&v(0, j), &v(0, j) + order)};
            const double tau = 2 / (row * transpose(row))(0, 0);
            q.append({&v(0, j), tau, j});
            const Grid part = transpose(row) * (row * expected);
            for (size_t e = 0; e < x.values.size(); ++e) expected.values[e] -= tau * part.values[e];
        }
        const auto times_q = [&](const Grid& b) {
            return changed(b, [&](Panel p) { q.apply(p); });
        };
        CHECK(close(changed(x, [&](Panel p) { q.apply_transposed(p); }).values, expected.values));
        CHECK(close(times_q(expected).values, x.values));

        const Grid a = definite(order);
        const Grid both = on_any_threads([&](Worker& worker) {
            Triangle lower = triangle_of(a);
            q.transform(lower, worker);
            return tabulate(order, order, [&](size_t i, size_t j) {
                return lower.at(std::max(i, j), std::min(i, j));
            });
        });
        CHECK(close(times_q(both * x).values, (a * times_q(x)).values));
    });
}

TEST(a_centred_qr_keeps_the_products_of_the_centred_columns) {
    on_every_sample([](const Sample& sample, bool centres) {
        for (const bool is_sparse : {false, true}) {
            const rl::Data data = sample.data(is_sparse);
            const Grid r = on_any_threads([&](Worker& worker) {
                const CentredRows rows =
                    present(centred_qr({&data, 1, 1, worker}, centres, worker));
                CHECK(close(rows.moments.means, sample.means(centres)));
                return tabulate(rows.rows, sample.m + 2,
                                [&](size_t i, size_t j) { return rows.column(j)[i]; });
            });
            CHECK(has_products_of(r, sample.centred(centres), 2));
        }
    });
}

TEST(a_centred_gram_matrix_has_the_products_of_the_centred_columns) {
    on_every_sample([](const Sample& sample, bool centres) {
        const size_t m = sample.m;
        const Grid a = sample.centred(centres), expected = transpose(a) * a;
        for (const Summation how : {Summation::dense, Summation::single, Summation::sparse}) {
            const Case named("summation " + std::to_string(static_cast<int>(how)));
            const rl::Data data = sample.data(how == Summation::sparse);
            const double tolerance = how == Summation::single ? 1e-5 : 1e-12;
            const Grid products = on_any_threads([&](Worker& worker) {
                const CentredGram gram =
                    present(centred_gram({&data, 1, 1, worker}, centres, how, worker));
                CHECK(close(gram.moments.means, sample.means(centres), 100 * tolerance));
                return tabulate(m + 2, m + 2, [&](size_t i, size_t j) -> double {
                    const double norm = gram.moments.norms[i];
                    if (i < j || j >= m) return i == j ? norm * norm : 0;
                    if (i >= m) return gram.projection(j, i - m) * norm;
                    return gram.sums.lower.at(i, j) / gram.units[i] / gram.units[j];
                });
            });
            for (size_t j = 0; j < m + 2; ++j) {
                for (size_t i = j; i < (j < m ? m + 2 : j + 1); ++i) {
                    CHECK(std::abs(products(i, j) - expected(i, j)) <=
                          tolerance * std::sqrt(expected(i, i) * expected(j, j)));
                }
            }
        }
    });
}

TEST(dependent_columns_are_made_of_the_basis) {
    for (const size_t rank : {1U, 7U, 8U, 9U, 65U}) {
        const Case named("rank " + std::to_string(rank));
        const size_t n = rank + 20, m = rank + 5;
        const Grid x = random_grid(n, rank) * random_grid(rank, m);
        const rl::Data data{rl::column_major(x.values.data(), n, m)};
        on_any_threads([&](Worker& worker) {
            const CentredRows centred = present(centred_qr({&data, 1, 1, worker}, false, worker));
            const Numbers& norms = centred.moments.norms;
            std::vector<Candidate> candidates(m);
            for (size_t j = 0; j < m; ++j) candidates[j] = {j, norms[j], /*is_free=*/j == 3};
            const Dependences found = present(find_dependences(centred, candidates, worker));
            CHECK(found.basis.size() == rank && found.dependents.size() == m - rank);
            CHECK(found.basis[0].feature == 3);

            const auto of_unit_norm = [&](const std::vector<Candidate>& which) {
                return tabulate(n, which.size(), [&](size_t i, size_t j) {
                    return x(i, which[j].feature) / norms[which[j].feature];
                });
            };
            Grid c = tabulate(rank, m - rank,
                              [&](size_t i, size_t d) { return found.coefficients.column(d)[i]; });
            CHECK(close((of_unit_norm(found.basis) * c).values,
                        of_unit_norm(found.dependents).values));
            return c;
        });
    }
}
