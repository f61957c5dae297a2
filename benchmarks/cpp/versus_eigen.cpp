// The C++ API beside the same work in Eigen or by hand, on one thread. Prints Markdown tables of
// ratios.
#include <Eigen/Cholesky>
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

    const ridgeloss::Matrix view = x;
    const auto our_gradient = [&] {
        const double value = ridgeloss::value_and_grad(view, w, y, alpha, gradient);
        return value + gradient[m - 1];
    };

    std::printf("| %td × %td | %s |", n, m, Order == Eigen::RowMajor ? "rows" : "columns");
    race([&] { return ridgeloss::ridge_loss(view, w, y, alpha); }, eigen_value);
    race(our_gradient, eigen_gradient);
    std::printf("\n");
}

template <int Order>
void compare_fits(Eigen::Index n, Eigen::Index m) {
    using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Order>;
    Matrix x = Matrix::Random(n, m);
    for (Eigen::Index j = 1; j < m; ++j) x.col(j) += 0.9 * x.col(j - 1);  // correlated columns
    const Eigen::VectorXd y = x.rowwise().sum() + Eigen::VectorXd::Random(n);
    Eigen::MatrixXd gram(m, m);
    Eigen::VectorXd w(m);

    const auto normal_equations = [&] {
        gram.setZero();
        gram.diagonal().setConstant(alpha * static_cast<double>(n));
        gram.selfadjointView<Eigen::Lower>().rankUpdate(x.transpose());
        w.noalias() = x.transpose() * y;
        Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(gram).solveInPlace(w);
        return w[0];
    };
    std::printf("| %td × %td | %s |", n, m, Order == Eigen::RowMajor ? "rows" : "columns");
    race([&] { return ridgeloss::minimizer({x, y}, {alpha}).weights[0]; }, normal_equations);
    std::printf("\n");
}

/// The rival rotates each row of [1 x y] into a row-major triangle, and checks nothing.
void compare_streams(Eigen::Index m) {
    const Eigen::Index length = m + 2, pool = 256;
    Eigen::MatrixXd rows = Eigen::MatrixXd::Random(length, pool);  // each column is one of them
    rows.row(0).setOnes();
    Eigen::MatrixXd triangle = Eigen::MatrixXd::Zero(length, length);  // likewise
    Eigen::VectorXd row(length);
    ridgeloss::Compressed stream;
    Eigen::Index our_count = 0, their_count = 0;

    const auto ours = [&] {
        const Eigen::Index i = our_count++ % pool;
        stream.add_row(rows.col(i).segment(1, m), rows(m + 1, i));
        return std::abs(stream.values.back());
    };
    const auto by_hand = [&] {
        row = rows.col(their_count++ % pool);
        for (Eigen::Index i = 0; i < length; ++i) {
            double* kept = &triangle(0, i);
            const double norm = std::sqrt(kept[i] * kept[i] + row[i] * row[i]);
            if (norm == 0) continue;
            const double cosine = kept[i] / norm, sine = row[i] / norm;
            kept[i] = norm;
            for (Eigen::Index j = i + 1; j < length; ++j) {
                const double old = kept[j];
                kept[j] = cosine * old + sine * row[j];
                row[j] = cosine * row[j] - sine * old;
            }
        }
        return triangle(m + 1, m + 1);
    };
    for (Eigen::Index i = 0; i < pool; ++i) {  // so that there is a residual to agree on
        ours();
        by_hand();
    }
    std::printf("| %td |", m);
    race(ours, by_hand);
    std::printf("\n");
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an error is to end the run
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

    std::printf("\n| X | order | fit | Eigen's normal equations |\n|---|---|---|---|\n");
    const std::pair<int, int> fits[] = {
        {20, 3}, {442, 10}, {20640, 8}, {100000, 100}, {10000, 1000}};
    for (const auto& [n, m] : fits) {
        compare_fits<Eigen::RowMajor>(n, m);
        compare_fits<Eigen::ColMajor>(n, m);
    }

    std::printf("\n| features | one streamed row | Givens by hand |\n|---|---|---|\n");
    compare_streams(32);
}
