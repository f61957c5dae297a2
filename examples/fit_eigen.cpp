#include <Eigen/Core>
#include <cstdio>
#include <ridgeloss/ridgeloss.hpp>

int main() {
    // Two features, and the target in the last column.
    Eigen::MatrixXd table(5, 3);
    table << 1, 0, 3, 2, 1, 4, 3, 5, 2, 4, 2, 7, 5, 3, 8;

    const ridgeloss::Data data{table.leftCols(2), table.col(2)};
    const ridgeloss::Fit fit = ridgeloss::minimizer(data, {/*alpha=*/1e-6, /*fit_intercept=*/true});
    std::printf("%.3f %.3f + %.3f\n", fit.weights[0], fit.weights[1], fit.intercept);

    Eigen::VectorXd predictions(5);
    ridgeloss::predict(data.x, fit, predictions);
    const double loss = ridgeloss::ridge_loss(data.x, fit, table.col(2), 1e-6);
    std::printf("%.3f %.3f %.0e\n", predictions[0], fit.predict(table.row(0).head(2)), loss);
}
