// The pass for strided matrices and tables.
#include "pass/pass.hpp"
#include "pass/tiling.hpp"
#include "readers/table.hpp"

namespace ridgeloss::detail {
namespace {

/// The products with some of X's features, usually all. `w` has a number for each of them.
template <class Source>
class DenseProducts {
public:
    DenseProducts(const Pass& pass, const Source& x, Range features, ConstPanel w,
                  const Tiling& tiling, Worker& worker)
        : pass_(pass), x_(x), features_(features), w_(w), tiling_(tiling), worker_(worker) {}

    void predict(Range rows, Range models, const Panel& predictions, const Sample& sample) {
        if (features_.size() == 0) clear(predictions);
        if (tiling_.prefetch && models.begin == 0) ahead_.next = start_of_next(x_, rows);
        const auto product = by_row() ? steps_.dots : steps_.combine;
        const Range sampled{std::max(rows.begin, sample.rows.begin),
                            std::min(rows.end, sample.rows.end)};
        // Field by field, as in set_slice.
        Destination to{{predictions.data, predictions.stride, models.size(), predictions.low},
                       Write::replace};
        for_slices(rows, models.size(), [&](size_t j) {
            const ConstPanel w = from(select(w_, models), j - features_.begin);
            product(slice_, w, to, ahead_);
            to.write = Write::add;
            if (sampled.begin >= sampled.end) return;
            const double* weights =
                sample.weights ? sample.weights + (sampled.begin - sample.rows.begin) : nullptr;
            kernel_.sizes(slice_, {by_row(), sampled.begin - rows.begin, sampled.size(), weights},
                          w, sample.sizes);
        });
    }

    void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient) {
        const auto product = by_row() ? steps_.combine : steps_.dots;
        for_slices(rows, models.size(), [&](size_t j) {
            product(slice_, residuals, {from(select(gradient, models), j), Write::add}, ahead_);
        });
    }

private:
    [[nodiscard]] bool by_row() const { return tiling_.order == Tiling::Order::rows; }

    /// Calls `use(first feature)` with each slice loaded.
    template <class Use>
    void for_slices(Range rows, size_t k, Use use) {
        for_pieces(features_, tiling_.slice_features, [&](Range features) {
            // A tile of one slice is still there from the prediction.
            if (rows.begin != loaded_row_ || features.size() < features_.size()) {
                load(x_, rows, features, Part::high);
            }
            loaded_row_ = rows.begin;
            use(features.begin);
            if (pass_.is_doubled() && has_remainders(x_, rows, features)) {
                load(x_, rows, features, Part::low);
                loaded_row_ = SIZE_MAX;
                use(features.begin);
            }
            worker_.progress(rows.size() * work_per_row(features.size(), k));
        });
    }

    /// Field by field: a copy of the whole would wait for the stores that made it.
    void set_slice(const void* data, ptrdiff_t stride, Range rows, Range features) {
        slice_.data = data;
        slice_.stride = stride;
        slice_.count = by_row() ? rows.size() : features.size();
        slice_.length = by_row() ? features.size() : rows.size();
    }

    void load(const Dense& x, Range rows, Range features, Part part) {
        if (tiling_.stride_in_place) {
            slice_.type = x.element.type;
            return set_slice(slice(x, rows, features).data, *tiling_.stride_in_place, rows,
                             features);
        }
        const Dense tile = slice(x, rows, features), lines = by_row() ? transposed(tile) : tile;
        Panel copy = make_panel(scratch_, lines.cols, lines.rows);
        if (by_row() && is_one_run(lines)) copy.stride = lines.rows;
        copy_columns(lines, copy, part);
        shift(copy, rows, features);
        set_slice(copy.data, static_cast<ptrdiff_t>(copy.stride), rows, features);
    }

    void load(const Table& x, Range rows, Range features, Part part) {
        slice_.is_listed = tiling_.order != Tiling::Order::packed && part == Part::high;
        if (slice_.is_listed) {
            x.list_columns(rows, features, listed_, scratch_);
            return set_slice(static_cast<const void*>(listed_), 0, rows, features);
        }
        const Panel copy = make_panel(scratch_, features.size(), rows.size());
        x.copy_columns(rows, features, copy, part);
        shift(copy, rows, features);
        set_slice(copy.data, static_cast<ptrdiff_t>(copy.stride), rows, features);
    }

    void shift(Panel packed, Range rows, Range features) const {
        for (size_t j = 0; pass_.shifts && j < features.size(); ++j)
            kernel_.adjust(column(packed, j), rows.size(),
                           {pass_.shifts[features.begin + j], nullptr, 1, nullptr});
    }

    static bool has_remainders(const Dense& x, Range /*rows*/, Range /*features*/) {
        return detail::has_remainders(x.element.type);
    }
    static bool has_remainders(const Table& x, Range rows, Range features) {
        return x.has_remainders(rows, features);
    }

    static std::uintptr_t start_of_next(const Dense& x, Range rows) {
        return reinterpret_cast<std::uintptr_t>(advance(x.data, rows.end, x.row_byte_stride));
    }
    static std::uintptr_t start_of_next(const Table& /*x*/, Range /*rows*/) { return 0; }

    [[nodiscard]] Prefetch pace(const Dense& x) const {
        const size_t rows = tiling_.tile_rows, m = x.cols;
        const size_t vectors =
            by_row() ? rows * divide_up(m, kernel_.lanes) : m * divide_up(rows, kernel_.lanes);
        const size_t dots = divide_up(w_.count, dot_models);
        const size_t combine = divide_up(w_.count, combine_models);
        const size_t sweeps = pass_.wants_gradient ? dots + combine : by_row() ? dots : combine;
        return fetch_after(x, {0, rows}, vectors * sweeps);
    }
    [[nodiscard]] Prefetch pace(const Table& /*x*/) const { return {}; }

    const Kernels& kernel_ = kernels();
    const Pass& pass_;
    const Steps& steps_ = steps_in(pass_.precision);
    const Source& x_;
    Range features_;
    ConstPanel w_;
    const Tiling& tiling_;
    Worker& worker_;
    Prefetch ahead_ = tiling_.prefetch ? pace(x_) : Prefetch{};
    size_t loaded_row_ = SIZE_MAX;
    DenseSlice slice_{Type::float64, nullptr, 0, 0, 0, false, tiling_.is_in_streams};
    const double* listed_[most_listed];
    Buffer scratch_;
};

/// For short, wide data, whose rows are too few to share: each step is shared out by features.
template <class Source>
struct WideProducts {
    const Pass& pass;
    const Source& x;
    const Tiling& tiling;
    Worker& caller;

    /// What a block of features adds.
    struct Share {
        OwnedPanel predictions;
        OwnedPanel sizes;

        void merge(const Share& other, Worker& worker) {
            predictions.merge(other.predictions, worker);
            sizes.merge(other.sizes, worker);
        }
    };

    void predict(Range rows, Range models, Panel predictions, const Sample& sample) {
        const size_t k = models.size();
        const auto predict_block = [&](size_t block, Worker& worker) {
            Share share{{k, padded(rows.size()), pass.precision}, {1, k, Precision::plain}};
            const Sample own{sample.rows, sample.weights, share.sizes.panel().data};
            Buffer w_copy;
            const ConstPanel w = pass.read_w(features_of(block), models, w_copy);
            DenseProducts products(pass, x, features_of(block), w, tiling, worker);
            for_pieces(rows, tiling.tile_rows, [&](Range tile) {
                products.predict(tile, models, from(share.predictions.panel(), tile.begin), own);
            });
            return share;
        };
        const Share all =
            reduce_blocks(blocks(rows), k * predictions.stride, caller, predict_block);
        copy(all.predictions.panel(), rows.size(), predictions);
        if (sample.sizes) std::copy_n(all.sizes.panel().data, k, sample.sizes);
    }

    void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient) {
        for_blocks(blocks(rows), caller, [&](size_t block, Worker& worker) {
            DenseProducts products(pass, x, features_of(block), {}, tiling, worker);
            for_pieces(rows, tiling.tile_rows, [&](Range tile) {
                products.back_project(tile, models, from(residuals, tile.begin), gradient);
            });
        });
    }

    [[nodiscard]] Range features_of(size_t block) const {
        return Range{0, pass.w.rows}.piece(block, tiling.block_features);
    }
    [[nodiscard]] Blocks blocks(Range rows) const {
        return {divide_up(pass.w.rows, tiling.block_features),
                rows.size() * work_per_row(pass.w.rows, pass.w.cols)};
    }
};

template <class Source>
Sums sum_blocks(const Pass& pass, const Source& x, size_t n, const Tiling& tiling, Worker& caller) {
    const size_t m = pass.w.rows, k = pass.w.cols;
    const size_t slopes = pass.wants_gradient ? m : 0;
    if (tiling.block_features > 0) {
        WideProducts<Source> products{pass, x, tiling, caller};
        return sum_rows(pass, products, {0, n}, {n}, slopes);
    }

    Buffer w_copy;
    const ConstPanel w = pass.read_w({0, m}, {0, k}, w_copy);

    const auto sum_block = [&](size_t block, Worker& worker) {
        DenseProducts products(pass, x, {0, m}, w, tiling, worker);
        const Range rows = Range{0, n}.piece(block, tiling.block_rows);
        worker.progress(rows.size() * work_per_row(0, k));
        return sum_rows(pass, products, rows, {tiling.tile_rows, tiling.tile_models}, slopes);
    };
    const Blocks blocks{divide_up(n, tiling.block_rows), n * work_per_row(m, k)};
    return reduce_blocks(blocks, k * slopes, caller, sum_block);
}

template <class Source>
Sums sum_dense(const Pass& pass, const Source& x, size_t n, const Tiling& tiling, Worker& caller) {
    Sums sums = sum_blocks(pass, x, n, tiling, caller);
    sums.cancels = measure_cancellation(sums, pass, tiling.longest_sum(pass.w.rows));
    return sums;
}

}  // namespace

Sums sum_all(const Pass& pass, const Dense& x, Worker& caller) {
    return sum_dense(pass, x, x.rows, plan_tiles(x, pass), caller);
}

Sums sum_all(const Pass& pass, const Columns& x, Worker& caller) {
    return sum_dense(pass, Table(x), x.rows, plan_tiles(x, pass), caller);
}

}  // namespace ridgeloss::detail
