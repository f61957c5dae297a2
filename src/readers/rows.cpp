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
    }
}

/// Calls `visit(part, its own rows, their place in the tile)`.
template <class Visit>
void Rows::for_parts(Range rows, Visit visit) const {
    const auto next = std::upper_bound(starts_.begin(), starts_.end(), rows.begin);
    for (auto part = static_cast<size_t>(next - starts_.begin()) - 1; starts_[part] < rows.end;
         ++part) {
        const size_t start = starts_[part], begin = std::max(rows.begin, start);
        const Range own{begin - start, std::min(rows.end, starts_[part + 1]) - start};
        if (own.size() > 0) visit(part, own, begin - rows.begin);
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
        const bool has_x = columns.begin<features_, has_y = columns.end> features_;
        if (adjustment.shifts && ((has_x && has_remainders(data.x)) ||
                                  (has_y && has_remainders(data.y->element.type)))) {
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
                    values[i] = (values[i] * root_scale_ - shift * ones[i]) * factor;
                }
            } else if (adjustment.shifts || adjustment.factors || data.sample_weight ||
                       root_scale_ != 1) {
                kernel.adjust(values, n, {shift, low, factor, factors.roots + at});
            }
        }
    });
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

Rows::Glimpse Rows::glimpse() const {
    constexpr size_t runs = 4, run = 8;
    Glimpse found{Numbers(columns()), Numbers(columns())};
    double weight = 0, largest_one = 0;
    Buffer factor_copy, scratch;
    for_pieces({0, size()}, std::max(divide_up(size(), runs), runs * run), [&](Range piece) {
        const Range rows = piece.piece(0, size() <= runs * run ? runs * run : run);
        const RowFactors factors = read_factors(rows, factor_copy);
        const Panel tile = make_tile(scratch, columns(), rows.size());
        read(rows, {0, columns()}, factors, {}, tile);
        weight += kernels().sum_of_squares(factors.ones, rows.size());
        largest_one = std::max(largest_one, kernels().largest(factors.ones, rows.size()));
        for (size_t j = 0; j < tile.count; ++j) {
            for (size_t i = 0; i < rows.size(); ++i) {
                const double value = tile.data[j * tile.stride + i];
                found.means[j] += factors.ones[i] * value;
                found.magnitudes[j] = std::max(found.magnitudes[j], std::abs(value));
            }
        }
    });
    for (size_t j = 0; j < columns(); ++j) {
        const double mean = found.means[j] / weight, magnitude = found.magnitudes[j] / largest_one;
        found.means[j] = std::isfinite(mean) ? mean : 0;
        found.magnitudes[j] = std::isnormal(magnitude) ? magnitude : 1;
    }
    return found;
}

}  // namespace ridgeloss::detail
