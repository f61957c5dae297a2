#include "pass/finish.hpp"

#include <cmath>

namespace ridgeloss::detail {
namespace {

/// What some features contribute.
struct Penalties {
    BufferOf<Doubled> totals;  // for each model
    bool is_valid = true;

    explicit Penalties(size_t models) { totals.zeros(models); }
    void merge(const Penalties& other, Worker& /*worker*/) {
        for (size_t c = 0; c < totals.size(); ++c) totals.data()[c] += other.totals.data()[c];
        is_valid &= other.is_valid;
    }
};

/// Sums the penalty of a block of features, and writes their rows of the gradient.
Penalties finish_features(const Sums& sums, double divisor, const Model& model, Range models,
                          Range block, Output gradient, Worker& worker) {
    const Kernels& kernel = kernels();
    const size_t k = model.w.cols;
    Penalties result(models.size());
    Buffer alpha_copy, w_copy, factor_copy, scratch;
    const double* alphas = read_per_model(model.alpha, models, alpha_copy);

    // The gradient is written a model at a time, so the rows in hand should stay in cache.
    for_pieces(block, models.size() < 16 ? inline_column : 64, [&](Range features) {
        const Penalty penalty{features.size(),
                              read_columns(slice(model.w, features, models), w_copy),
                              read(model.penalty_factor, features, factor_copy), alphas};
        if (penalty.factors) {
            result.is_valid &= !std::isnan(kernel.sum_of_weights(penalty.factors, penalty.size));
        }
        kernel.penalties(penalty, result.totals.data());
        worker.progress(8 * penalty.size * models.size());
        if (gradient.size == 0) return;

        const Panel slopes = make_panel(scratch, models.size(), penalty.size);
        // The sparse pass leaves one model's gradient interleaved, with a column for each feature.
        ConstPanel data = from(select(sums.gradient.panel(), {0, models.size()}), features.begin);
        if (data.low > 0) {  // rounded to one part
            copy(data, penalty.size, slopes);
            for (size_t c = 0; c < slopes.count; ++c) {
                kernel.add(slopes.data + c * slopes.stride, penalty.size,
                           data.data + data.low + c * data.stride);
            }
            data = as_const(slopes);
        }
        result.is_valid &= kernel.slopes(penalty, data, 1 / divisor, slopes);
        double* out = gradient.data + features.begin * k + models.begin;
        for (size_t c = 0; c < slopes.count; ++c) {
            const double* column = slopes.data + c * slopes.stride;
            for (size_t j = 0; j < penalty.size; ++j) out[j * k + c] = column[j];
        }
    });
    return result;
}

}  // namespace

bool finish(const Sums& sums, double divisor, const Model& model, Range models, Results results,
            Worker& caller) {
    const size_t m = model.w.rows, k = model.w.cols;
    constexpr size_t block_size = size_t{1} << 14, fewest = 1024;
    const size_t block_features = m <= fewest ? m : std::max(block_size / models.size(), fewest);
    const Blocks blocks{m <= block_features ? 1 : divide_up(m, block_features),
                        4 * m * models.size()};
    const Penalties penalties = reduce_blocks(blocks, 0, caller, [&](size_t block, Worker& worker) {
        const Range features = Range{0, m}.piece(block, block_features);
        return finish_features(sums, divisor, model, models, features, results.gradient, worker);
    });

    bool is_finite = true;
    const auto write = [&](double* row, auto value) {
        for (size_t c = 0; c < models.size(); ++c) {
            const double result = value(sums.models.data()[c], penalties.totals.data()[c]);
            row[models.begin + c] = result;
            is_finite &= std::isfinite(result);
        }
    };
    if (results.loss.size > 0) {
        write(results.loss.data, [&](const ModelSums& sum, Doubled penalty) {
            return rounded(sum.squares) / divisor + rounded(penalty);
        });
    }
    if (results.gradient.size > m * k) {
        write(results.gradient.data + m * k, [&](const ModelSums& sum, Doubled) {
            return 2 * (rounded(sum.residuals) / divisor);
        });
    }
    return is_finite && penalties.is_valid;
}

}  // namespace ridgeloss::detail
