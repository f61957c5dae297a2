#include "pass/finish.hpp"

#include <cmath>

namespace ridgeloss::detail {
namespace {

/// Does the work for some features. The penalty is a weighted sum of squares like the data's, of w
/// with weights alpha * f, so it is returned as Sums. Their weight is NaN if anything is wrong.
Sums finish_features(const Sums& sums, double divisor, const Model& model, Range columns,
                     Range block, Output gradient, Worker& worker) {
    const Kernels& kernel = kernels();
    const size_t k = model.w.cols, count = columns.size();
    const size_t feature_stride = sums.interleaved ? sums.interleaved : 1;
    const size_t column_stride = sums.interleaved ? 1 : padded(model.w.rows);
    const double inverse = 1 / divisor;
    Sums penalties(count, 0);
    Buffer w_copy, factor_copy, scratch;

    // The output is written a column at a time, so the rows in hand should stay in cache.
    for_pieces(block, count < 16 ? inline_run : 64, [&](Range features) {
        ResidualInput in{};
        in.size = features.size();
        in.weight = read(model.penalty_factor, features, factor_copy);
        if (in.weight && std::isnan(kernel.sum_of_weights(in.weight, in.size))) {
            penalties.add_weight(NAN);
        }
        const In w = read_columns(slice(model.w, features, columns), w_copy);
        double* slopes = scratch.reserve(padded(in.size));

        for (size_t c = 0; c < count; ++c) {
            in.prediction = w.data + c * w.stride;
            in.weight_scale = value_for(model.alpha, columns.begin + c);
            penalties.add_residuals(c, kernel.residual(in, gradient.size > 0 ? slopes : nullptr));
            if (gradient.size == 0) continue;

            const double* sum =
                sums.gradient.data() + features.begin * feature_stride + c * column_stride;
            double* out = gradient.data + features.begin * k + columns.begin + c;
            for (size_t j = 0; j < in.size; ++j) {
                const double slope = 2 * (sum[j * feature_stride] * inverse + slopes[j]);
                out[j * k] = slope;
                slopes[j] = 0 * slope;  // NaN unless it is finite
            }
            penalties.add_weight(kernel.sum_of_squares(slopes, in.size));
        }
        worker.progress(8 * in.size * count);
    });
    return penalties;
}

}  // namespace

bool finish(const Sums& sums, double divisor, const Model& model, Range columns, Output loss,
            Output gradient, Worker& caller) {
    const size_t m = model.w.rows, k = model.w.cols;
    constexpr size_t block_size = size_t{1} << 14;
    const size_t block_features = std::max<size_t>(block_size / columns.size(), 1024);
    const Blocks blocks{m <= block_features ? 1 : divide_up(m, block_features),
                        4 * m * columns.size()};
    const Sums penalties = reduce_blocks(blocks, 0, caller, [&](size_t block, Worker& worker) {
        const Range features = Range{0, m}.piece(block, block_features);
        return finish_features(sums, divisor, model, columns, features, gradient, worker);
    });

    bool good = penalties.weight() == 0;
    for (size_t c = 0; c < columns.size(); ++c) {
        const auto put = [&](double* row, double value) {
            row[columns.begin + c] = value;
            good &= std::isfinite(value);
        };
        if (loss.size > 0) put(loss.data, sums.squares(c) / divisor + penalties.squares(c));
        if (gradient.size > m * k) put(gradient.data + m * k, 2 * (sums.residuals(c) / divisor));
    }
    return good;
}

}  // namespace ridgeloss::detail
