// Chooses alpha by leave-one-out, and predicts each row without its fold.
#include <algorithm>
#include <cstdio>
#include <ridgeloss/ridgeloss.hpp>
#include <vector>

int main() {
    const double x[4][1] = {{1}, {2}, {3}, {4}};
    const std::vector<double> y{1, 3, 2, 6}, alphas{0, 0.5, 5};
    const ridgeloss::Data data{x, y};

    std::vector<double> errors(alphas.size()), predictions(y.size());
    ridgeloss::cross_validate(data, {alphas, /*fit_intercept=*/true}, ridgeloss::Folds{}, errors);
    const auto best = std::min_element(errors.begin(), errors.end());
    std::printf("alpha %g, error %.4f\n", alphas[static_cast<size_t>(best - errors.begin())],
                *best);

    ridgeloss::cross_val_predict(data, {0.5, true}, ridgeloss::Folds{2}, predictions);
    std::printf("%g %g %g %g\n", predictions[0], predictions[1], predictions[2], predictions[3]);
}
