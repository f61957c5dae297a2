// The centred factor by Cholesky's method, at a third of QR's cost for dense rows, and at that of
// the entries' products for sparse ones. With A'A = R'R,
//
//     [A y] ~ [R, z; 0, sqrt(y'y - z'z)],    z = R^-T A'y.
//
// The Gram matrix's errors are amplified by the condition squared, so R has to be well conditioned.
// The last entry cancels where y is fitted closely, and a pivot where a column is dependent. One
// pass over the data then measures those residuals themselves.
#include "factor/centred_factor.hpp"
#include "factor/combinations.hpp"
#include "factor/factor.hpp"
#include "factor/gram.hpp"
#include "factor/products.hpp"
#include "factor/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// Of w, and of a loss. The estimates of both are about twice too high.
constexpr double promised_error = 1e-12;

class GramFactor {
public:
    GramFactor(const Rows& rows, const CentredGram& gram, Worker& worker)
        : rows_(rows), gram_(gram), moments_(gram.moments), m_(rows.features()), worker_(worker) {}

    bool write(Panel out) {
        const std::optional<Factor> found = factor();
        if (!found || !confirm_dependences(*found) ||
            !write_targets(found->view(), select(out, {m_, out.count})))
            return false;
        const FactorView view = found->view();
        for_pieces({0, m_}, max_lanes, [&](Range cols) {
            for (size_t i = 0; i < cols.end; ++i) {
                for (size_t j = std::max(i, cols.begin); j < cols.end; ++j) {
                    if (view.inverse_scales[j] > 0)
                        column(out, j)[i] = column(view.lower, i)[j] / view.inverse_scales[j];
                }
            }
            worker_.progress(64 * m_);
        });
        for (size_t d = 0; d < skipped_.unknowns.size(); ++d) {
            double* values = column(out, skipped_.unknowns[d]);
            std::copy_n(skipped_.coordinates.column(d), m_, values);
            kernels().scale(values, m_, skipped_.scales[d]);
        }
        return true;
    }

private:
    std::optional<Factor> factor() {
        Numbers scales(m_);
        for (size_t j = 0; j < rows_.columns(); ++j) {
            if (moments_.norms[j] == 0) continue;
            if (!is_safe(moments_.norms[j]) || moments_.noise(j).is_constant()) return std::nullopt;
            if (j < m_) scales[j] = 1 / gram_.units[j];
        }
        auto found =
            Factor::of_semidefinite(gram_.sums.lower, scales, gram_.epsilon, skipped_, worker_);
        if (!found) return found;
        const double amplification = found->condition().amplification;
        if (!(gram_.epsilon * amplification * amplification <= promised_error / 2)) found.reset();
        return found;
    }

    /// Whether a pass of so many columns in doubled precision costs less than a QR.
    [[nodiscard]] bool can_afford(size_t count) const {
        return rows_.is_sparse() || 5 * count <= m_;
    }

    [[nodiscard]] bool confirm_dependences(const Factor& found) const {
        const size_t count = skipped_.unknowns.size();
        if (count == 0) return true;
        if (!can_afford(count)) return false;
        Combinations nulls{found.null_vectors(skipped_, worker_)};
        const Numbers norms = residual_norms(rows_, moments_, nulls, Precision::doubled, worker_);
        for (size_t d = 0; d < count; ++d) {
            if (!moments_.is_dependent(nulls.w.column(d), m_, norms[d])) return false;
        }
        return true;
    }

    bool write_targets(const FactorView& view, Panel out) const {
        OwnedPanel z(out.count, padded(m_));
        for (size_t j = 0; j < m_; ++j) {
            for (size_t c = 0; c < out.count; ++c) z.column(c)[j] = gram_.projection(j, c);
        }
        std::vector<char> cancels(out.count);
        share_columns(out.count, m_ * m_ / 2, worker_, [&](Range own) {
            view.forward(select(z.panel(), own));
            for (size_t c = own.begin; c < own.end; ++c) {
                std::copy_n(z.column(c), m_, column(out, c));
                column(out, c)[m_] =
                    std::sqrt(std::max(1 - kernels().sum_of_squares(z.column(c), m_), 0.0));
            }
            solve_upper(view.lower,
                        select(z.panel(), own));  // to w, for columns and a target of unit norm
            for (size_t c = own.begin; c < own.end; ++c) {
                const double error =
                                 gram_.epsilon * (1 + kernels().sum_of_squares(z.column(c), m_)),
                             left = column(out, c)[m_];
                cancels[c] = static_cast<char>(error > promised_error * left * left);
                kernels().scale(column(out, c), m_ + 1, moments_.norms[m_ + c]);
                kernels().adjust(z.column(c), m_,
                                 {0, nullptr, moments_.norms[m_ + c], view.inverse_scales});
            }
        });

        Indices close;
        for (size_t c = 0; c < out.count; ++c) {
            if (cancels[c]) close.push_back(c);
        }
        if (close.empty()) return true;
        if (!can_afford(close.size())) return false;
        const Numbers norms =
            residual_norms(rows_, moments_, {gather(as_const(z.panel()), m_, close), close},
                           Precision::doubled, worker_);
        for (size_t c = 0; c < close.size(); ++c) column(out, close[c])[m_] = norms[c];
        return true;
    }

    const Rows& rows_;
    const CentredGram& gram_;
    const Moments& moments_;
    size_t m_;
    Worker& worker_;
    Factor::Skipped skipped_;
};

}  // namespace

std::optional<Factored> factor_by_gram(const Rows& rows, Panel out, Worker& worker) {
    const bool is_sparse =
        rows.is_sparse() && sparse_gram_cost(rows.size(), rows.features(), rows.stored()) <
                                dense_gram_cost(rows.size(), rows.features());
    auto gram = centred_gram(rows, /*centres=*/true,
                             is_sparse ? Summation::compensated : Summation::dense, worker);
    if (!gram || !GramFactor(rows, *gram, worker).write(out)) return std::nullopt;
    return Factored{std::move(gram->moments), gram->sums.weight};
}

}  // namespace ridgeloss::detail
