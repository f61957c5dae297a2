// The C++ API beside the same loss in Eigen, on one thread. Prints a Markdown table of ratios.
#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ridgeloss/ridgeloss.hpp>
#include <utility>
#include <vector>

namespace {

constexpr double alpha = 0.1;

template <class Call>
double seconds_per_call(Call call, long count) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < count; ++i) {
        const double result = call();
        __asm__ volatile("" : : "g"(result) : "memory");  // so that no call is optimised away
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() / static_cast<double>(count);
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

template <class Ours, class Theirs>
void race(Ours ours, Theirs theirs) {
    if (!(std::abs(ours() - theirs()) <= 1e-9 * std::abs(theirs()))) std::abort();
    const long count = 1 + static_cast<long>(0.005 / seconds_per_call(ours, 3));
    std::vector<double> times, ratios;
    for (int round = 0; round < 15; ++round) {
        times.push_back(seconds_per_call(ours, count));
        ratios.push_back(seconds_per_call(theirs, count) / times.back());
    }
    std::printf(" %.*f µs | %.2f× |", median(times) < 1e-4 ? 2 : 0, median(times) * 1e6,
                median(ratios));
}

template <int Order>
void compare(Eigen::Index n, Eigen::Index m) {
    using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Order>;
    const Matrix x = Matrix::Random(n, m);
    const Eigen::VectorXd w = Eigen::VectorXd::Random(m), y = Eigen::VectorXd::Random(n);
    Eigen::VectorXd residual(n), gradient(m);  // Eigen's temporaries are allocated once

    const auto eigen_value = [&] {
        residual = -y;
        residual.noalias() += x * w;
        return residual.squaredNorm() / static_cast<double>(n) + alpha * w.squaredNorm();
    };
    const auto eigen_gradient = [&] {
        const double value = eigen_value();
        gradient = 2 * alpha * w;
        gradient.noalias() += 2 / static_cast<double>(n) * (x.transpose() * residual);
        return value + gradient[m - 1];
    };

    const auto rows = static_cast<std::size_t>(n), cols = static_cast<std::size_t>(m);
    const auto view =
        ridgeloss::element_strided(x.data(), rows, cols, x.rowStride(), x.colStride());
    const ridgeloss::Vector w_view(w.data(), cols), y_view(y.data(), rows);
    const auto our_gradient = [&] {
        const double value =
            ridgeloss::value_and_grad(view, w_view, y_view, alpha, {gradient.data(), cols});
        return value + gradient[m - 1];
    };

    std::printf("| %td × %td | %s |", n, m, Order == Eigen::RowMajor ? "rows" : "columns");
    race([&] { return ridgeloss::ridge_loss(view, w_view, y_view, alpha); }, eigen_value);
    race(our_gradient, eigen_gradient);
    std::printf("\n");
}

}  // namespace

int main() {
    std::printf("instruction set: %s\n\n", ridgeloss::instruction_set());
    std::printf(
        "| X | order | value | Eigen | with gradient | Eigen |\n|---|---|---|---|---|---|\n");
    const std::pair<int, int> shapes[] = {{4, 2},        {442, 10},     {20640, 8},
                                          {3001, 130},   {10000000, 4}, {400000, 100},
                                          {40000, 1000}, {2000, 20000}};
    for (const auto& [n, m] : shapes) {
        compare<Eigen::RowMajor>(n, m);
        compare<Eigen::ColMajor>(n, m);
    }
}
