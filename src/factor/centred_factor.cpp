#include "factor/centred_factor.hpp"

#include "factor/householder.hpp"
#include "factor/tsqr.hpp"

namespace ridgeloss::detail {

std::optional<Factored> factor_by_qr(const Rows& rows, Panel out, Worker& worker) {
    std::optional<CentredRows> centred = centred_qr(rows, /*centres=*/true, worker);
    if (!centred) return std::nullopt;
    // Rows of no weight are all zeros, and spend none on the means.
    for (size_t j = 0; centred->first_row > 0 && j < out.count; ++j) {
        std::copy_n(centred->column(j), centred->rows, column(out, j));
        worker.progress(centred->rows);
    }
    return Factored{std::move(centred->moments), centred->weight};
}

Numbers noise_of_parts(const Rows& rows) {
    // Each merge rounds R again, by a few u. After some ten thousand, that passes factor_noise.
    constexpr double merge_noise = 8 * roundoff;
    Numbers noise;
    Buffer scratch;
    for (size_t part = 0; part < rows.part_count(); ++part) {
        if (!rows.part(part).compression) continue;
        noise.resize(rows.columns());
        const std::optional<Centring> centring = centring_of(rows.part(part));
        const Range own{rows.first_row_of(part) + centring.has_value(),
                        rows.first_row_of(part + 1)};
        for_pieces({0, rows.features()}, max_lanes, [&](Range columns) {
            const Panel tile = make_tile(scratch, columns.size(), own.size());
            if (own.size() > 0) rows.read_unweighted(own, columns, tile);
            for (size_t j = columns.begin; j < columns.end; ++j) {
                const double size = norm(column(tile, j - columns.begin), own.size());
                // Without a centring, the column was factored with its offset.
                const double more = centring ? std::hypot(centring->noise[j], merge_noise * size)
                                             : factor_noise * size;
                noise[j] = std::hypot(noise[j], more);
            }
        });
    }
    return noise;
}

}  // namespace ridgeloss::detail
