#include "solve/passes.hpp"

namespace ridgeloss::detail {
namespace {

Precision precision_of(ConstPanel panel) {
    return panel.low > 0 ? Precision::doubled : Precision::plain;
}

}  // namespace

const double* Passes::shifts_in(Precision precision) const {
    return centres_tiles_ && precision == Precision::plain ? moments_->means.data() : nullptr;
}

/// Calls `use(line)` with each part of the means that the tiles still have, if it counts.
template <class Use>
void Passes::for_means(Precision precision, Use use) const {
    if (!moments_) return;
    if (!shifts_in(precision)) use(as_slice({moments_->means.data(), 0, 1}, problem_.m));
    if (centres_tiles_ || precision == Precision::doubled)
        use(as_slice({moments_->mean_lows.data(), 0, 1}, problem_.m));
}

OwnedPanel Passes::intercepts(ConstPanel theta) const {
    const Precision precision = precision_of(theta);
    OwnedPanel products(theta.count, max_lanes, precision),
        result(1, theta.count, Precision::doubled);
    for_means(precision, [&](const DenseSlice& means) {
        Prefetch none{};
        steps_in(precision).dots(means, theta, {products.panel(), Write::add}, none);
    });
    for (size_t c = 0; c < theta.count; ++c)
        add_at(result.panel(), 0, c,
               doubled_at(theta, c, problem_.m) - doubled_at(products.panel(), c, 0));
    return result;
}

/// Calls `use(pass, models)` for as many columns of theta as a pass takes.
template <class Use>
void Passes::predict(ConstPanel theta, const Targets& targets, Use use) const {
    const Data& data = problem_.data;
    const OwnedPanel all_intercepts = intercepts(theta);
    for_pieces({0, theta.count}, pass_models(data.x, theta.count), [&](Range models) {
        const ConstPanel w = select(theta, models);
        const Dense w_lows = as_dense(low_parts(w), problem_.m);
        Dense y = data.y.value_or(Dense{});
        Pass pass{data,
                  as_dense(w, problem_.m),
                  targets.columns.empty() ? nullptr : &y,
                  from(all_intercepts.panel(), models.begin),
                  problem_.weight_scale * targets.unit,
                  /*wants_gradient=*/false,
                  precision_of(theta)};
        pass.w_lows = &w_lows;
        pass.shifts = shifts_in(pass.precision);
        pass.is_w_zero = true;
        for (size_t c = 0; c < w.count && pass.is_w_zero; ++c) {
            const double* values = column(w, c);
            pass.is_w_zero =
                std::all_of(values, values + problem_.m, [](double v) { return v == 0; });
        }
        if (pass.y && y.cols > 1) {
            const size_t *first = &targets.columns[models.begin], *last = first + models.size();
            const auto is_gap = [](size_t a, size_t b) { return b != a + 1; };
            if (std::adjacent_find(first, last, is_gap) == last) {
                y = slice(y, {0, y.rows}, {*first, *first + models.size()});
            } else {
                pass.targets = first;
            }
        }
        use(pass, models);
    });
}

/// A'r = X'(sqrt(s) r) - means (u'r)
void Passes::collect(Sums sums, Range models, BackProjection& all) const {
    const Panel products = sums.gradient.panel();
    const Precision precision = precision_of(as_const(products));
    OwnedPanel negated(models.size(), 1, precision);
    all.ones.resize(models.end);
    all.squares.resize(models.end);
    for (size_t c = 0; c < models.size(); ++c) {
        const Doubled total = all.ones[models.begin + c] = sums.models.data()[c].residuals;
        all.squares[models.begin + c] = rounded(sums.models.data()[c].squares);
        *negated.column(c) = -rounded(total);
        if (products.low > 0) add_at(negated.panel(), c, 0, Doubled{rounded(total), 0} - total);
    }
    for_means(precision, [&](const DenseSlice& means) {
        Prefetch none{};
        steps_in(precision).combine(means, as_const(negated.panel()), {products, Write::add}, none);
    });
    if (all.features.panel().count == 0) {
        all.features = std::move(sums.gradient);
    } else {
        copy(as_const(products), problem_.m, select(all.features.panel(), models));
    }
    problem_.worker.progress(8 * problem_.m * models.size());
}

void Passes::residuals(ConstPanel theta, const Targets& targets, Panel out) const {
    predict(theta, targets, [&](Pass pass, Range models) {
        const Panel own = select(out, models);
        pass.residuals = &own;
        sum_all(pass, problem_.data.x, problem_.worker);
    });
}

BackProjection Passes::room_for(size_t count, Precision precision) const {
    // The result of a single pass is taken over.
    const bool is_one_pass = count <= pass_models(problem_.data.x, count) && problem_.m > 0;
    return {{is_one_pass ? 0 : count, padded(problem_.m), precision}, {}};
}

BackProjection Passes::back_project(ConstPanel weighted, Precision precision) const {
    // It is the gradient at w = 0 for the target `weighted`, where every row weighs -1.
    Data unweighted = problem_.data;
    unweighted.sample_weight.reset();
    BackProjection all = room_for(weighted.count, precision);
    for_pieces({0, weighted.count}, pass_models(unweighted.x, weighted.count), [&](Range models) {
        const Dense y = as_dense(select(weighted, models), problem_.n);
        const OwnedPanel zeros(1, models.size(), Precision::doubled);
        Pass pass{unweighted,
                  element_strided(zeros.column(0), problem_.m, models.size(), 0, 0),
                  &y,
                  zeros.panel(),
                  /*weight_scale=*/-1,
                  /*wants_gradient=*/true,
                  precision};
        pass.is_w_zero = true;
        pass.shifts = shifts_in(precision);
        collect(sum_all(pass, unweighted.x, problem_.worker), models, all);
    });
    return all;
}

BackProjection Passes::gradient(ConstPanel theta, const Targets& targets) const {
    BackProjection all = room_for(theta.count, precision_of(theta));
    predict(theta, targets, [&](Pass& pass, Range models) {
        pass.wants_gradient = true;
        collect(sum_all(pass, problem_.data.x, problem_.worker), models, all);
    });
    return all;
}

}  // namespace ridgeloss::detail
