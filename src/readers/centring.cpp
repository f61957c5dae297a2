#include "readers/centring.hpp"

#include <limits>

namespace ridgeloss::detail {
namespace {

bool starts_with_means(const Dense& x, double root, const double* means) {
    // Scaling the rows rounds the root and its products apart.
    constexpr double tolerance = 8 * roundoff;
    Buffer scratch;
    const double* first = read_columns(transposed(slice(x, {0, 1}, {0, x.cols})), scratch).data;
    size_t misses = 0;
    for (size_t j = 0; j < x.cols; ++j)
        misses += !(std::abs(first[j] - root * means[j]) <=
                    tolerance * std::abs(first[j]) + least_normal);
    return misses == 0;
}

}  // namespace

std::optional<Centring> centring_of(const Data& data) {
    const auto* x = std::get_if<Dense>(&data.x);
    if (!data.compression || !x || x->rows == 0) return std::nullopt;
    const Vector& numbers = data.compression->centring;
    const size_t size = Centring::size_for(x->cols + (data.y ? data.y->cols : 0));
    // A Hessian product leaves y out.
    if (!numbers.data || !has_columns_of<double>(numbers) ||
        (data.y ? numbers.size != size : numbers.size < size))
        return std::nullopt;

    const auto centring = Centring::in(static_cast<const double*>(numbers.data), numbers.size);
    const double root = value_at(data.compression->intercept_column, 0);
    const bool is_current = starts_with_means(*x, root, centring.means) &&
                            (!data.y || starts_with_means(*data.y, root, centring.means + x->cols));
    return is_current ? std::optional(centring) : std::nullopt;
}

Data centred_part(const Data& data) {
    const auto below_first = [](const Dense& all) {
        static constexpr double zero = 0;
        return all.rows > 1 ? slice(all, {1, all.rows}, {0, all.cols})
                            : element_strided(&zero, 1, all.cols, 0, 0);
    };
    Data part{below_first(std::get<Dense>(data.x))};
    if (data.y) part.y = below_first(*data.y);
    return part;
}

}  // namespace ridgeloss::detail
