// Eigen's objects, and std::span, for which this file is C++20.
#include <Eigen/SparseCore>
#include <span>

#include "problem.hpp"

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

const Numbers w{0.2, 2}, y{2, 3, 4, 5};

MatrixXd example() { return (MatrixXd(4, 2) << 1, 1, 2, 1, 3, 1, 4, 1).finished(); }

bool is_the_example(const rl::Matrix& x, const rl::Vector& weights = w) {
    return close({rl::ridge_loss(x, weights, y, 0.1)}, {2.204});
}

// An expression has no numbers to view.
static_assert(!std::is_convertible_v<decltype(VectorXd() + VectorXd()), rl::Vector>);
static_assert(!std::is_convertible_v<Eigen::SparseVector<double>, rl::Vector>);
static_assert(!std::is_convertible_v<Eigen::Map<const VectorXd>, rl::Output>);
static_assert(!std::is_convertible_v<VectorXd, rl::Output>);

}  // namespace

TEST(dense_objects_with_their_strides) {
    const MatrixXd x = example(), turned = x.transpose();
    MatrixXd large = MatrixXd::Constant(7, 5, NAN);
    large.block(1, 2, 4, 2) = x;
    large.row(6).head(2) << 0.2, 2;
    const Eigen::Matrix<float, 4, 2, Eigen::RowMajor> floats = x.cast<float>();
    CHECK(is_the_example(x) && is_the_example(floats) && is_the_example(turned.transpose()));
    CHECK(is_the_example(large.block(1, 2, 4, 2), large.row(6).head(2)));
    CHECK(is_the_example(Eigen::Ref<const MatrixXd>(x), large.block(6, 0, 1, 2)));
    using Apart = Eigen::Stride<1, 2>;
    CHECK(is_the_example(Eigen::Map<const MatrixXd, 0, Apart>(turned.data(), 4, 2), std::span(w)));
    CHECK(throws("a matrix of 4 x 2", [&] { return is_the_example(x, x); }));
}

TEST(sparse_objects_in_any_state) {
    Eigen::SparseMatrix<double> x = example().sparseView();
    x.makeCompressed();
    const Eigen::SparseMatrix<double, Eigen::RowMajor> by_row = x, turned = x.transpose();
    CHECK(is_the_example(x) && is_the_example(by_row) && is_the_example(turned.transpose()));
    CHECK(rl::Sparse(x).values.data == x.valuePtr());

    const MatrixXd three = (MatrixXd(4, 3) << VectorXd::Constant(4, 99), example()).finished();
    Eigen::SparseMatrix<double> wider = three.sparseView();
    wider.reserve(Eigen::VectorXi::Constant(3, 9));  // leaves stale entries between the columns
    CHECK(!wider.isCompressed() && is_the_example(wider, Numbers{0, 0.2, 2}));
    CHECK(is_the_example(wider.rightCols(2)));
    wider.makeCompressed();
    CHECK(is_the_example(wider.rightCols(2)));

    const Eigen::SparseVector<double> column = x.col(0);
    CHECK(rl::ridge_loss(column, std::array{1}, y, 0) == 1);
}

TEST(outputs_with_their_strides) {
    const MatrixXd candidates = (MatrixXd(2, 2) << 0.2, 1, 2, 1).finished();
    const rl::Data data{example(), VectorXd(VectorXd::LinSpaced(4, 2, 5))};
    MatrixXd out = MatrixXd::Zero(3, 2);
    rl::evaluate(data, {candidates, 0.1}, out.row(2), out.topRows(2));
    CHECK(close({out.data(), out.data() + 6}, {-6.96, -1.6, 2.204, 0.2, 0.2, 0.2}));

    const rl::Data line{VectorXd(example().col(0)), y};
    const Numbers alphas{0, 1.25};
    MatrixXd theta(2, 2), streamed(2, 2);
    rl::minimize(line, {alphas, true}, theta);
    CHECK(close({theta.data(), theta.data() + 4}, {1, 1, 0.5, 2.25}));
    rl::compress({line}).solve({alphas, true}, streamed);
    CHECK(streamed.isApprox(theta));

    Numbers gradient(2);
    rl::value_and_grad(data.x, w, y, 0.1, std::span(gradient));
    CHECK(close(gradient, {-6.96, -1.6}));
}

TEST(reshaped_and_indexed_views_are_right_or_refused) {
    const auto is_taken = [](auto&& view) {
        if constexpr (std::is_convertible_v<decltype(view), rl::Dense>) {
            const MatrixXd expected = view;
            try {
                const rl::Dense seen = view;
                for (Eigen::Index i = 0; i < expected.size(); ++i) {
                    const auto bytes = i % view.rows() * seen.row_byte_stride +
                                       i / view.rows() * seen.col_byte_stride;
                    CHECK(static_cast<const double*>(seen.data)[bytes / 8] == expected(i));
                }
                return true;
            } catch (const std::invalid_argument&) {
                CHECK(throws(".eval()", [&] { return rl::Output(view); }));
            }
        }
        return false;
    };
    const auto check_all = [&](auto a) {
        for (Eigen::Index i = 0; i < a.size(); ++i) a(i) = static_cast<double>(i);
        CHECK(is_taken(a.transpose()) && is_taken(a.array()) && is_taken(a.diagonal()) &&
              is_taken(a.col(1).transpose()));
        CHECK(is_taken(a(Eigen::seq(1, 3), Eigen::seq(0, 2))) &&
              is_taken(a.template reshaped<Eigen::AutoOrder>(4, 6)));
        is_taken(a(0, Eigen::seq(0, 3, 2)));
        is_taken(a(Eigen::seq(0, 5, 2), 1));
        is_taken(a(Eigen::seq(0, 5, 2), Eigen::seq(0, 3, 3)));
        is_taken(a(Eigen::seq(5, 0, -1), Eigen::seq(0, 3)));
        is_taken(a.col(1).reshaped(2, 3));
        is_taken(a.col(1).reshaped(3, 2).row(1));
        is_taken(a.row(1).reshaped(2, 2));
        is_taken(a.row(1).reshaped());
        is_taken(a.topRows(4).reshaped(2, 8));
        is_taken(a.leftCols(2).template reshaped<Eigen::AutoOrder>(2, 6));
        is_taken(a.template reshaped<Eigen::AutoOrder>(3, 8).transpose());
    };
    check_all(MatrixXd(6, 4));
    check_all(Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>(6, 4));
}
