#include "validate/centred_product.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

CentredProduct::CentredProduct(const Problem& problem, const Moments& moments, OwnedPanel c)
    : count_(c.panel().count), shifts_(problem.m) {
    constexpr double most_offset = 4;  // over the norm: the factor that centring afterwards loses
    const size_t m = problem.m;
    const bool is_sparse = problem.rows.is_sparse();
    Numbers left(m);
    Indices features;
    for (size_t j = 0; j < m; ++j) {
        const bool is_dense = !is_sparse || moments.offset(j) > most_offset * moments.norms[j];
        shifts_[j] = is_dense ? moments.means[j] : 0;
        left[j] = (shifts_[j] - moments.means[j]) - moments.mean_lows[j];
        if (!is_dense) continue;
        if (dense_.empty() || dense_.back().end != j) dense_.push_back({j, j});
        ++dense_.back().end;
        features.push_back(j);
    }
    dense_count_ = features.size();
    for (size_t k = 0; k < count_; ++k) c.column(k)[m] = dot(left.data(), c.column(k), m);
    if (!is_sparse) {
        of_dense_ = std::move(c);
        return;
    }

    features.push_back(m);
    of_dense_ = {count_, padded(features.size())};
    for (size_t k = 0; k < count_; ++k) {
        for (size_t i = 0; i < features.size(); ++i)
            of_dense_.column(k)[i] = std::exchange(c.column(k)[features[i]], 0);
    }
    of_sparse_ = {m, round_up(count_, max_lanes)};
    kernels().transpose(as_slice(as_const(c.panel()), m), of_sparse_.panel());
}

void CentredProduct::write(const Rows& rows, const double* roots, Panel out, Worker& worker) const {
    const size_t n = rows.size();
    clear(out);
    if (count_ == 0) return;
    Buffer scratch;
    if (of_sparse_.panel().count > 0) {
        OwnedPanel by_rows(n, of_sparse_.panel().stride);
        SparseLines(std::get<Sparse>(rows.part(0).x), Precision::plain, worker)
            .dots({0, n}, of_sparse_.panel(), by_rows.panel());
        kernels().transpose(as_slice(as_const(by_rows.panel()), count_), out);
        for (size_t k = 0; k < count_; ++k) kernels().multiply(column(out, k), n, roots);
    }

    const Panel tile = make_tile(scratch, dense_count_ + 1, n);
    size_t at = 0;
    for (const Range features : dense_) {
        rows.read({0, n}, features, {roots, roots}, {shifts_.data(), nullptr},
                  select(tile, {at, at + features.size()}));
        at += features.size();
    }
    std::copy_n(roots, n, column(tile, at));
    for_pieces({0, count_}, 32 * combine_models, [&](Range some) {
        add_product(as_const(tile), n, select(of_dense_.panel(), some), select(out, some));
        worker.progress(n * tile.count * (some.size() / 4 + 1));
    });
}

void read_centred_targets(const Rows& rows, Range which, const double* roots,
                          const Moments& moments, Panel out) {
    const size_t m = rows.features();
    rows.read(which, {m, rows.columns()}, {roots, roots}, {moments.means.data(), nullptr}, out);
    for (size_t c = 0; c < out.count; ++c)
        add_multiple(-moments.mean_lows[m + c], roots, which.size(), column(out, c));
}

}  // namespace ridgeloss::detail
