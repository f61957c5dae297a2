// Follows a slope that changes from 2 to 5, by forgetting old rows.
#include <array>
#include <cmath>
#include <cstdio>
#include <ridgeloss/ridgeloss.hpp>
#include <vector>

int main() {
    ridgeloss::Compressed seen;
    std::array<double, 3> theta{};  // two weights and the intercept
    for (int t = 1; t <= 1000; ++t) {
        const std::array x{std::sin(t), std::cos(3 * t)};
        const double y = (t <= 500 ? 2 : 5) * x[0] - x[1] + 1;

        seen.forget(0.95);
        seen.add_row(x, y);
        seen.solve({/*alpha=*/1e-6, /*fit_intercept=*/true}, theta);
        if (t % 500 != 0) continue;
        std::printf("%.2f %.2f + %.2f\n", theta[0], theta[1], theta[2]);

        const std::vector<double> numbers = seen.save();  // to be stored anywhere
        seen = ridgeloss::Compressed::load(numbers);
    }
}
