#include <cstdio>
#include <ridgeloss/ridgeloss.hpp>
#include <vector>

int main() {
    const std::vector<double> x{1, 1, 2, 1, 3, 1, 4, 1}, w{0.2, 2}, y{2, 3, 4, 5};
    const auto X = ridgeloss::row_major(x.data(), 4, 2);
    std::printf("loss %g\n", ridgeloss::ridge_loss(X, w, y, 0.1));  // 2.204

    // With options, and a gradient whose last entry is the intercept's.
    const std::vector<float> weights{1, 1, 2, 4};
    ridgeloss::Options options;
    options.sample_weight = weights;
    options.threads = 4;
    std::vector<double> gradient(3);
    ridgeloss::value_and_grad(X, w, y, 0.1, gradient, options);
    std::printf("slope in the intercept %g\n", gradient[2]);  // -3

    // Read the data once, then score two candidates: the columns of a 2 x 2 matrix.
    const ridgeloss::Compressed small = ridgeloss::compress({{X, y}});
    const std::vector<double> candidates{0.2, 2, 1, 1};
    std::vector<double> losses(2);
    ridgeloss::evaluate(small.data(), {ridgeloss::column_major(candidates.data(), 2, 2), 0.1},
                        losses);
    std::printf("losses %g %g\n", losses[0], losses[1]);  // 2.204 0.2
}
