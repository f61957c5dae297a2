#include "validate/tile.hpp"

#include "factor/products.hpp"
#include "validate/blocks.hpp"

namespace ridgeloss::detail {
namespace {

class GroupTile {
public:
    GroupTile(const Validation& validation, const HatMatrix& hat, const TileRequest& request,
              Worker& worker)
        : validation_(validation),
          hat_(hat),
          request_(request),
          worker_(worker),
          width_(request.groups.size()),
          depth_(validation.groups.weighted(request.groups.back()).size),
          size_(width_ * depth_),
          rows_(size_),
          presence_(size_),
          scales_(width_, HUGE_VAL),
          found_(request.groups, validation.alphas(), validation.targets),
          errors_(3, padded(size_)) {
        // A short group is filled up with rows of zeros.
        for (size_t g = 0; g < width_; ++g) {
            const Listed own = validation.groups.weighted(request.groups[g]);
            for (size_t p = 0; p < depth_; ++p) {
                rows_[p * width_ + g] = own.data[std::min(p, own.size - 1)];
                presence_[p * width_ + g] = p < own.size;
            }
            for (const size_t row : own) scales_[g] = std::min(scales_[g], validation.roots[row]);
            weight_ += validation.weight_of(own);
        }
        // Each prediction has to be right, but in a sum the errors of many rows average out.
        if (!validation.request.predictions) scales_.assign(width_, std::sqrt(weight_) / 2);
    }

    Findings run() {
        const size_t k = validation_.targets;
        Buffer z_copy, v_copy;
        const Panel z = make_tile(z_copy, hat_.order + hat_.further, size_);
        hat_.write_rows({rows_.data(), size_}, presence_.data(), z, worker_);
        Numbers identity(size_, 1);
        for (size_t i = 0; i < size_ && hat_.sign > 0; ++i) identity[i] -= presence_[i];
        DiagonalBlocks blocks(as_const(z), width_, depth_, hat_.sign, identity.data());

        OwnedPanel base(k, padded(size_));
        for (size_t c = 0; c < hat_.base.panel().count; ++c) {
            for (size_t i = 0; i < size_; ++i)
                base.column(c)[i] = presence_[i] * hat_.base.column(c)[rows_[i]];
        }

        const Solutions& solutions = request_.solutions;
        for_pieces(request_.alphas, divide_up(8 * combine_models, k), [&](Range some) {
            const Panel v = make_panel(v_copy, some.size() * k, size_);
            for (size_t c = 0; c < v.count; ++c)
                std::copy_n(base.column(c % k), v.stride, column(v, c));
            for_pieces({0, v.count}, 64 * combine_models, [&](Range models) {
                const Range own{some.begin * k + models.begin, some.begin * k + models.end};
                add_product(as_const(z), size_, select(solutions.x.panel(), own),
                            select(v, models));
                worker_.progress(size_ * models.size() * (z.count / 4 + 4));
            });
            for (size_t a = some.begin; a < some.end; ++a) {
                if (const auto& t = solutions.matrices[a])
                    finish(a, *t, blocks, select(v, solutions.columns_of(a - some.begin)));
            }
        });
        return std::move(found_);
    }

private:
    /// Turns the right-hand sides of one alpha into e, and keeps those groups' that are accurate.
    void finish(size_t a, const Tridiagonal& t, DiagonalBlocks& blocks, Panel e) {
        const size_t alpha = hat_.run.alphas[request_.first_alpha + a];
        const double penalty = hat_.run.penalties[request_.first_alpha + a];
        char* is_found = &found_.is_found[alpha * width_];
        for (size_t g = 0; g < width_; ++g)
            is_found[g] = static_cast<char>(validation_.is_open(alpha, request_.groups[g]));
        if (std::find(is_found, is_found + width_, 1) == is_found + width_) return;

        blocks.factor(t, hat_.further_scale(penalty), worker_);
        blocks.solve(e);
        const HatMatrix::Errors errors = estimate(blocks, penalty);

        // First by what does not depend on the size of e, so that this size can be trusted.
        double* sums = &found_.sums[alpha * e.count];
        for (size_t g = 0; g < width_; ++g)
            is_found[g] =
                static_cast<char>(is_found[g] && errors.relative[g] <= request_.tolerance);
        sum_squares(e, is_found, sums);

        double of_solution = 0, of_target = 0;
        Numbers largest(validation_.request.predictions
                            ? width_
                            : 0);  // of each group's e, over its root and the size
        for (size_t c = 0; c < e.count; ++c) {
            const double size = std::max(std::sqrt(sums[c] / weight_), request_.least_sizes[c]);
            if (!std::isfinite(sums[c])) of_solution = HUGE_VAL;
            if (size == 0) continue;  // the target is constant
            of_solution =
                std::max(of_solution, request_.solutions.energies[a * e.count + c] / size);
            of_target = std::max(of_target, hat_.target_sizes[c] / size);
            for (size_t i = 0; !largest.empty() && i < size_; ++i)
                largest[i % width_] =
                    std::max(largest[i % width_],
                             std::abs(column(e, c)[i]) / validation_.roots[rows_[i]] / size);
        }
        size_t cancelled = 0;
        for (size_t g = 0; g < width_; ++g) {
            double error = errors.of_solution[g] * of_solution + errors.of_target[g] * of_target;
            if (!largest.empty()) error += errors.relative[g] * largest[g] * scales_[g] / 4;
            if (is_found[g] && !(error <= request_.tolerance * scales_[g]))
                is_found[g] = 0, ++cancelled;
        }
        if (cancelled > 0) request_.cancelled += cancelled, sum_squares(e, is_found, sums);

        for (size_t i = 0; validation_.request.predictions && i < size_; ++i) {
            for (size_t c = 0; is_found[i % width_] && presence_[i] > 0 && c < e.count; ++c)
                validation_.predict(rows_[i], alpha * e.count + c,
                                    column(e, c)[i] / validation_.roots[rows_[i]]);
        }
    }

    /// For each group.
    HatMatrix::Errors estimate(const DiagonalBlocks& blocks, double penalty) {
        const HatMatrix::Errors errors{errors_.column(0), errors_.column(1), errors_.column(2)};
        hat_.estimate({{rows_.data(), size_}, blocks.diagonal(), blocks.inverses(), depth_},
                      penalty, errors);
        for (size_t p = 1; p < depth_; ++p) {
            for (size_t g = 0, i = p * width_; g < width_; ++g, ++i) {
                if (presence_[i] == 0) continue;
                errors.relative[g] += errors.relative[i];
                errors.of_solution[g] = std::sqrt(errors.of_solution[g] * errors.of_solution[g] +
                                                  errors.of_solution[i] * errors.of_solution[i]);
                errors.of_target[g] += errors.of_target[i];
            }
        }
        return errors;
    }

    /// Of the groups that are found. The others' e is cleared.
    void sum_squares(Panel e, const char* is_found, double* sums) const {
        for (size_t g = 0; g < width_; ++g) {
            for (size_t c = 0; !is_found[g] && c < e.count; ++c) {
                for (size_t i = g; i < size_; i += width_) column(e, c)[i] = 0;
            }
        }
        for (size_t c = 0; c < e.count; ++c)
            sums[c] = kernels().sum_of_squares(column(e, c), size_);
    }

    const Validation& validation_;
    const HatMatrix& hat_;
    const TileRequest& request_;
    Worker& worker_;
    size_t width_, depth_, size_;
    Indices rows_;
    Numbers presence_;
    Numbers scales_;  // for each group: its allowed error, per tolerance and root mean square of e
    double weight_ = 0;
    Findings found_;
    OwnedPanel errors_;
};

}  // namespace

std::vector<Indices> cut_into_tiles(const Groups& groups, Indices which, size_t length) {
    const auto depth_of = [&](size_t group) { return groups.weighted(group).size; };
    const auto is_before = [&](size_t a, size_t b) {
        return std::pair(depth_of(a), a) < std::pair(depth_of(b), b);
    };
    if (!std::is_sorted(which.begin(), which.end(), is_before))
        std::sort(which.begin(), which.end(), is_before);

    // Short rows of Z stay in L2. Long ones are enough to repay reading the other factor.
    const size_t most_rows =
        std::clamp<size_t>((size_t{1} << 15) / (length + 1) / 48 * 48, 96, 480);
    std::vector<Indices> tiles;
    for (size_t first = 0, last = 0; first < which.size(); first = last) {
        const size_t depth = depth_of(which[first]);
        const size_t width = std::max(most_rows / depth / max_lanes, size_t{1}) * max_lanes;
        // Deeper groups only fill lanes that would be idle.
        for (last = first + 1; last < which.size() && last - first < width; ++last) {
            const size_t own = depth_of(which[last]);
            if (own > most_abreast_depth || (own > depth && (last - first) % max_lanes == 0)) break;
        }
        tiles.emplace_back(&which[first], which.data() + last);
    }
    return tiles;
}

Findings hold_out_tile(const Validation& validation, const HatMatrix& hat,
                       const TileRequest& request, Worker& worker) {
    return GroupTile(validation, hat, request, worker).run();
}

}  // namespace ridgeloss::detail
