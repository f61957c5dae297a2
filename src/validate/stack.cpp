#include "validate/stack.hpp"

#include "factor/centred_factor.hpp"

namespace ridgeloss::detail {
namespace {

/// Times that of a merge. Unlike the rows, a factor holds no dependence exactly, so all of its
/// floor is rounding.
constexpr double stand_in_noise = factor_noise / (8 * roundoff);

/// `values` are the means times the root of the weight, and then R's p - 1 numbers.
void spread_evenly(double* values, size_t p, double weight) {
    const double root = std::sqrt(static_cast<double>(p)), scale = root / std::sqrt(weight),
                 mean = values[0] / std::sqrt(weight);
    const double sum = std::accumulate(values + 1, values + p, 0.0);
    values[0] = mean + scale * sum / root;
    for (size_t i = 1; i < p; ++i)
        values[i] = mean + scale * (values[i] - sum / (root * (root - 1)));
}

/// Collects tiles of [X y].
class Collector {
public:
    Collector(const Rows& rows, bool is_sparse)
        : n_(rows.size()),
          m_(rows.features()),
          is_sparse_(is_sparse),
          x_(is_sparse ? 0 : n_ * m_),
          y_(n_ * rows.targets()) {}

    void add(ConstPanel tile, Range rows) {
        copy(select(tile, {m_, tile.count}), rows.size(),
             {y_.data() + rows.begin, n_, tile.count - m_});
        if (!is_sparse_)
            return copy(select(tile, {0, m_}), rows.size(), {x_.data() + rows.begin, n_, m_});
        for (size_t i = 0; i < rows.size(); ++i) {
            for (size_t j = 0; j < m_; ++j) {
                if (column(tile, j)[i] != 0)
                    x_.push_back(column(tile, j)[i]), indices_.push_back(j);
            }
            offsets_.push_back(x_.size());
        }
    }

    /// The views in `data` refer to `x` and `y`.
    void finish(Data& data, Numbers& x, Numbers& y) {
        x = std::move(x_), y = std::move(y_);
        data.y = column_major(y.data(), n_, y.size() / n_);
        data.x = is_sparse_ ? Matrix(csr(x, std::move(indices_), std::move(offsets_), n_, m_))
                            : Matrix(column_major(x.data(), n_, m_));
    }

private:
    size_t n_, m_;
    bool is_sparse_;
    Numbers x_, y_;
    Indices indices_, offsets_{0};
};

}  // namespace

Stack::Stack(const std::vector<Data>& parts, bool centres, Worker& worker) {
    const Rows rows(parts.data(), parts.size(), 1, worker);
    const size_t count = rows.columns();
    Sampled sampled = sample_columns(rows, {0, count}, centres, worker);
    shifts = std::move(sampled.shifts);
    for (size_t j = 0; j < count; ++j) {
        if (sampled.magnitudes[j] > 1.5 * std::abs(shifts[j]))
            shifts[j] = 0;  // else it would round
    }

    const auto is_sparse = [](const Data& part) { return std::holds_alternative<Sparse>(part.x); };
    Collector collector(rows, std::any_of(parts.begin(), parts.end(), is_sparse));
    Numbers weights(rows.size(), 1);
    Buffer scratch, factor_copy;
    for (size_t part = 0; part <= parts.size(); ++part) starts.push_back(rows.first_row_of(part));
    for (size_t part = 0; part < parts.size(); ++part) {
        const Range own{starts[part], starts[part + 1]};
        const std::optional<Compression>& compression = parts[part].compression;
        if (const auto& given = parts[part].sample_weight)
            kernels().widen(*given, weights.data() + own.begin);
        const size_t step =
            compression ? own.size() : std::clamp<size_t>((size_t{1} << 16) / count, 1, 256);
        const Numbers ones(step, 1);
        for_pieces(own, step, [&](Range piece) {
            const Panel tile = make_tile(scratch, count, piece.size());
            rows.read(piece, {0, count},
                      compression ? rows.read_factors(piece, factor_copy)
                                  : RowFactors{ones.data(), ones.data()},
                      {shifts.data(), nullptr}, tile);
            if (compression) {
                std::fill_n(&weights[own.begin], step,
                            compression->total_weight / static_cast<double>(step));
                for (size_t j = 0; j < count && compression->total_weight > 0; ++j)
                    spread_evenly(column(tile, j), step, compression->total_weight);
            }
            collector.add(as_const(tile), piece);
            worker.progress(8 * piece.size() * count);
        });
    }
    collector.finish(data, x_, y_);

    origin = {kernels().sum_of_weights(weights.data(), weights.size()), noise_of_parts(rows)};
    data.sample_weight = std::move(weights);
    origin.noise.resize(count);
    for (size_t j = 0; j < count; ++j)
        origin.noise[j] = std::max(stand_in_noise * origin.noise[j],
                                   input_noise * std::sqrt(origin.weight) * std::abs(shifts[j]));
}

}  // namespace ridgeloss::detail
