#include "factor/combinations.hpp"

#include "pass/pass.hpp"

namespace ridgeloss::detail {

Numbers residual_norms(const Rows& rows, const Moments& moments, const Combinations& combinations,
                       Precision precision, Worker& worker) {
    const size_t m = rows.features();
    const ConstPanel w = combinations.w.panel();
    const bool has_y = !combinations.targets.empty();
    OwnedPanel intercepts(1, w.count, Precision::doubled);
    for (size_t c = 0; c < w.count; ++c) {
        Doubled intercept = has_y ? moments.mean(m + combinations.targets[c]) : Doubled{};
        for (size_t j = 0; j < m; ++j) intercept += moments.mean(j) * Doubled{-column(w, c)[j], 0};
        add_at(intercepts.panel(), 0, c, intercept);
    }
    Numbers norms(w.count);
    for (size_t part = 0; part < rows.part_count(); ++part) {
        const Data& data = rows.part(part);
        const Dense y = data.y.value_or(Dense{});
        for_pieces({0, shape_of(data.x).rows > 0 ? w.count : 0}, pass_models(data.x, w.count),
                   [&](Range models) {
                       Pass pass{data,
                                 as_dense(select(w, models), m),
                                 has_y ? &y : nullptr,
                                 as_const(from(intercepts.panel(), models.begin)),
                                 rows.root_scale() * rows.root_scale(),
                                 /*wants_gradient=*/false,
                                 precision};
                       if (has_y) pass.targets = &combinations.targets[models.begin];
                       const Sums sums = sum_all(pass, data.x, worker);
                       for (size_t c = 0; c < models.size(); ++c)
                           norms[models.begin + c] += rounded(sums.models.data()[c].squares);
                   });
    }
    for (double& value : norms) value = std::sqrt(value);
    return norms;
}

bool confirm_zeros(const Rows& rows, const Moments& moments, Worker& worker) {
    const size_t m = rows.features();
    bool are_zeros = true;
    Buffer factor_copy, scratch;
    for (size_t j = m; j < rows.columns(); ++j) {
        for_pieces({0, moments.is_zero(j) ? rows.size() : 0}, 1024, [&](Range piece) {
            const Panel y = make_tile(scratch, 1, piece.size());
            rows.read(piece, {j, j + 1}, rows.read_factors(piece, factor_copy), {}, y);
            are_zeros &= kernels().largest(y.data, piece.size()) == 0;
            worker.progress(8 * piece.size());
        });
    }
    size_t first = 0;
    while (first < m && !moments.is_zero(first)) ++first;
    if (first == m || !are_zeros) return are_zeros;

    // Large enough to give the least subnormal number a square, and no two alike.
    Combinations all{{1, padded(m)}};
    for (size_t j = first; j < m; ++j)
        all.w.column(0)[j] =
            moments.is_zero(j) ? 0x1p600 * std::sqrt(static_cast<double>(j + 2)) : 0;
    return residual_norms(rows, moments, all, Precision::plain, worker)[0] == 0;
}

}  // namespace ridgeloss::detail
