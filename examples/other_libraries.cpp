// The same loss, of 2.204, from the matrices of Armadillo and OpenCV.
#include <armadillo>
#include <cstdio>
#include <opencv2/core.hpp>
#include <ridgeloss/ridgeloss.hpp>

int main() {
    const double w[] = {0.2, 2}, y[] = {2, 3, 4, 5};

    const arma::mat A{{1, 1}, {2, 1}, {3, 1}, {4, 1}};
    const auto of_armadillo = ridgeloss::column_major(A.memptr(), A.n_rows, A.n_cols);

    const cv::Mat M = (cv::Mat_<float>(4, 2) << 1, 1, 2, 1, 3, 1, 4, 1);
    const cv::Mat_<double> D = M;  // shares M's numbers if they are doubles, and else converts them
    // NOLINTNEXTLINE(bugprone-narrowing-conversions)
    const auto of_opencv = ridgeloss::element_strided(D[0], D.rows, D.cols, D.step1(), 1);

    std::printf("%g %g\n", ridgeloss::ridge_loss(of_armadillo, w, y, 0.1),
                ridgeloss::ridge_loss(of_opencv, w, y, 0.1));
}
