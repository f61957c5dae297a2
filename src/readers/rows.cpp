#include "readers/rows.hpp"

#include <cmath>

namespace ridgeloss::detail {

Rows::Rows(const Data* parts, size_t count, double root_scale, Worker& worker)
    : parts_(parts), features_(shape_of(parts->x).cols), root_scale_(root_scale) {
    for (const Data* part = parts; part < parts + count; ++part) {
        if (const auto* dense = std::get_if<Dense>(&part->x)) {
            readers_.emplace_back(*dense);
        } else if (const auto* table = std::get_if<Columns>(&part->x)) {
            readers_.emplace_back(Table(*table));
        } else {
            readers_.emplace_back(SparseRows(std::get<Sparse>(part->x), worker));
        }
        starts_.push_back(starts_.back() + shape_of(part->x).rows);
        x_exact_below_ = std::min(x_exact_below_, exact_below(part->x));
        if (const auto& y = part->y)
            y_exact_below_ = std::min(y_exact_below_, exact_below(y->element.type));
        if (!part->compression) continue;
        centrings_.resize(count);
        centrings_[readers_.size() - 1] = centring_of(*part);
    }
}

RowFactors Rows::read_factors(Range rows, Buffer& scratch, Doubled* weight) const {
    const Kernels& kernel = kernels();
    const Panel both = make_panel(scratch, 2, rows.size());
    Doubled total{};
    for_parts(rows, [&](size_t part, Range own, size_t at) {
        const Data& data = parts_[part];
        double *roots = both.data + at, *ones = roots + both.stride;
        if (data.sample_weight) {
            kernel.widen(slice(*data.sample_weight, own), roots);
            total += kernel.sum_of_weights(roots, own.size());
            for (size_t i = 0; i < own.size(); ++i) roots[i] = std::sqrt(roots[i]) * root_scale_;
        } else {
            std::fill_n(roots, own.size(), root_scale_);
            if (!data.compression) total += static_cast<double>(own.size());
        }
        if (data.compression) {
            kernel.widen(slice(data.compression->intercept_column, own), ones);
            kernel.scale(ones, own.size(), root_scale_);
        } else {
            std::copy_n(roots, own.size(), ones);
        }
    });
    if (weight) *weight += total;
    return {both.data, both.data + both.stride};
}

void Rows::copy_part(size_t part, Range rows, Range columns, Panel out, Part which) const {
    const Range features{std::min(columns.begin, features_), std::min(columns.end, features_)};
    const Panel x = select(out, {0, features.size()}), y = select(out, {x.count, out.count});
    if (x.count > 0) {
        std::visit([&](const auto& reader) { copy_columns(reader, rows, features, x, which); },
                   readers_[part]);
    }
    if (y.count == 0) return;
    const Range targets{columns.end - features_ - y.count, columns.end - features_};
    copy_columns(parts_[part].y.value_or(Dense{}), rows, targets, y, which);
}

void Rows::read(Range rows, Range columns, RowFactors factors, Adjustment adjustment,
                Panel out) const {
    const Kernels& kernel = kernels();
    for_parts(rows, [&](size_t part, Range own, size_t at) {
        const Data& data = parts_[part];
        const size_t n = own.size();
        const Panel tile = from(out, at);
        copy_part(part, own, columns, tile, Part::high);

        // What a double cannot hold of a large integer matters once the offset is gone.
        Buffer scratch;
        Panel lows{};
        if (adjustment.shifts && has_remainders(columns, as_const(tile), n)) {
            lows = make_tile(scratch, tile.count, n);
            copy_part(part, own, columns, lows, Part::low);
        }

        for (size_t j = 0; j < tile.count; ++j) {
            double* values = tile.data + j * tile.stride;
            const double shift = adjustment.shifts ? adjustment.shifts[columns.begin + j] : 0;
            const double factor = adjustment.factors ? adjustment.factors[columns.begin + j] : 1;
            const double* low = lows.data ? lows.data + j * lows.stride : nullptr;
            if (data.compression) {
                const double* ones = factors.ones + at;
                for (size_t i = 0; i < n; ++i) {
                    const double value = values[i] * root_scale_;
                    values[i] = (ones[i] == 0 ? value : std::fma(-shift, ones[i], value)) * factor;
                }
                if (const auto& centring = centrings_[part]; centring && own.begin == 0) {
                    const Doubled mean = centring->mean(columns.begin + j);
                    values[0] = ones[0] * ((mean.high - shift) + mean.low) * factor;
                }
            } else if (adjustment.shifts || adjustment.factors || data.sample_weight ||
                       root_scale_ != 1) {
                kernel.adjust(values, n, {shift, low, factor, factors.roots + at});
            }
        }
    });
}

bool Rows::is_sparse() const {
    return std::all_of(parts_, parts_ + part_count(), [](const Data& data) {
        return std::holds_alternative<Sparse>(data.x) && !data.compression;
    });
}

size_t Rows::stored() const {
    size_t count = 0;
    for (size_t part = 0; part < part_count(); ++part) count += numbers_in(parts_[part].x);
    return count;
}

bool Rows::has_remainders(Range columns, ConstPanel tile, size_t rows) const {
    for (size_t j = 0; j < columns.size(); ++j) {
        const double limit = columns.begin + j < features_ ? x_exact_below_ : y_exact_below_;
        if (limit < HUGE_VAL && kernels().largest(column(tile, j), rows) >= limit) return true;
    }
    return false;
}

const Dense* Rows::plain_x() const {
    const auto* x = std::get_if<Dense>(&parts_->x);
    return readers_.size() == 1 && !parts_->compression ? x : nullptr;
}

Prefetch Rows::fetch_after(Range rows, size_t steps) const {
    Prefetch ahead{};
    for_parts({rows.begin, rows.begin + 1}, [&](size_t part, Range own, size_t /*at*/) {
        const auto* x = std::get_if<Dense>(&parts_[part].x);
        if (x) ahead = detail::fetch_after(*x, {own.begin, own.begin + rows.size()}, steps);
    });
    return ahead;
}

void Rows::read_unweighted(Range rows, Range columns, Panel out) const {
    for_parts(rows, [&](size_t part, Range own, size_t at) {
        copy_part(part, own, columns, from(out, at), Part::high);
    });
}

}  // namespace ridgeloss::detail
