// Calls that look natural must give the right value, throw, or fail to compile.
#include "problem.hpp"

namespace {

const Numbers x{1, 1, 2, 1, 3, 1, 4, 1}, w{0.2, 2}, y{2, 3, 4, 5}, s{1, 1, 2, 4};
const rl::Dense X = rl::row_major(x.data(), 4, 2);

double loss_of(const rl::Data& data, const rl::Model& model) {
    double loss = 0;
    rl::evaluate(data, model, {&loss, 1});
    return loss;
}

template <class T>
struct Span {
    T* first;
    size_t count;

    // NOLINTNEXTLINE(clang-analyzer-cplusplus.InnerPointer): it takes a Span for an owner
    [[nodiscard]] T* data() const { return first; }
    [[nodiscard]] size_t size() const { return count; }
};

struct StridedSpan : Span<double> {
    [[nodiscard]] size_t stride() const { return count; }
};

// These do not compile: a stride that would be ignored, and results that could not be written.
static_assert(std::is_convertible_v<Span<double>, rl::Vector>);
static_assert(!std::is_convertible_v<StridedSpan, rl::Vector>);
static_assert(std::is_convertible_v<Span<double>, rl::Output>);
static_assert(!std::is_convertible_v<StridedSpan, rl::Output>);
static_assert(!std::is_convertible_v<Span<const double>, rl::Output>);
static_assert(!std::is_convertible_v<std::vector<float>&, rl::Output>);
static_assert(!std::is_convertible_v<Numbers, rl::Output>);
static_assert(!std::is_convertible_v<rl::Compressed, rl::Matrix>);
static_assert(!std::is_convertible_v<const char (&)[3], rl::Vector>);
static_assert(!std::is_convertible_v<const char (&)[3], rl::Matrix>);
static_assert(!std::is_convertible_v<std::string, rl::Vector>);
static_assert(!std::is_convertible_v<std::array<char, 3>, rl::Vector>);
static_assert(std::is_convertible_v<const signed char (&)[3], rl::Vector>);
static_assert(std::is_convertible_v<std::vector<char>, rl::Vector>);  // as flags are often kept
static_assert(!std::is_convertible_v<bool, rl::PerColumn>);           // as in Model{w, alpha, true}

}  // namespace

TEST(options_are_not_sliced) {
    rl::Options options;
    options.threads = 2;
    CHECK(rl::compress({{X, y}}, options).total_weight == 4);
    Numbers loss(1);
    options.penalty_factor = w;
    CHECK(throws("options.penalty_factor", [&] { return rl::minimizer({X, y}, {}, options); }));
    options.intercept = 1;
    CHECK(throws("options.intercept", [&] { rl::evaluate({X, y}, {w, 0.1}, loss, {}, options); }));
    options.sample_weight = s;
    CHECK(throws("options.sample_weight", [&] { return rl::compress({{X, y}}, options); }));
}

TEST(temporaries_are_kept) {
    rl::Options options;
    options.sample_weight = Numbers{1, 1, 2, 4};
    const rl::Options copy = options;
    options.sample_weight = std::array{1, 1, 2, 4};
    const rl::Data data{X, Numbers(y), std::optional(s)};
    const rl::Model model{Numbers(w), Numbers{0.1}, std::array{0}, Numbers{1, 1}};
    const Numbers ones(4, 1);
    const rl::Matrix table = rl::columns({Numbers{1, 2, 3, 4}, ones});
    const rl::Matrix listed = rl::columns(std::vector<rl::Vector>{{x.data(), 4, 2}, ones});
    const rl::Matrix sparse =
        rl::csc(Numbers{1, 2, 3, 4, 1, 1, 1, 1}, std::vector{0, 1, 2, 3, 0, 1, 2, 3},
                std::array{0, 4, 8}, 4, 2);
    const std::vector<Numbers> reusing_the_memory(20, Numbers(4, NAN));

    CHECK(close({loss_of(data, model)}, {3.364}));
    for (const rl::Matrix& kept : {table, listed, sparse}) {
        CHECK(
            close({rl::ridge_loss(kept, w, y, 0.1, options), rl::ridge_loss(kept, w, y, 0.1, copy)},
                  {3.364, 3.364}));
    }
    CHECK(close({loss_of({X, Numbers(y)}, {Numbers(w), 0.1})}, {2.204}));
}

TEST(temporaries_are_kept_by_an_optionals_own_functions) {
    rl::Options options, other;
    other.sample_weight.emplace(Numbers(s));
    options.sample_weight.swap(other.sample_weight);
    other.sample_weight.emplace(s.data(), s.size());
    const std::vector<Numbers> reusing_the_memory(20, Numbers(4, NAN));
    CHECK(close({rl::ridge_loss(X, w, y, 0.1, options), rl::ridge_loss(X, w, y, 0.1, other)},
                {3.364, 3.364}));
}

TEST(a_view_of_a_stream_that_has_moved_on_is_refused) {
    rl::Compressed seen;
    seen.add_row(std::array{1, 1}, 2);
    const rl::Data before = seen.data();
    seen.add_row(std::array{2, 1}, 3);
    CHECK(throws("call data() again", [&] { return loss_of(before, {w, 0.1}); }));
    const rl::Data after = seen.data();
    seen.forget(0.5);
    CHECK(throws("call data() again", [&] { return rl::minimizer(after, {0.1}); }));
}

TEST(a_theta_of_several_models_needs_a_layout) {
    const double targets[4][2] = {{3, 7}, {4, 10}, {5, 13}, {6, 16}};
    Numbers flat(4);
    CHECK(throws("a flat theta", [&] { rl::minimize({X, targets}, {}, flat); }));
    double theta[2][2];
    rl::minimize({X, targets}, {}, theta);
    CHECK(close({theta[0][0], theta[1][0], theta[0][1], theta[1][1]}, {1, 2, 3, 4}));
}

TEST(named_containers_and_spans_are_borrowed) {
    Numbers weights(4, 1);
    rl::Options named, spanned, pointed;
    named.sample_weight = weights;
    spanned.sample_weight = Span<double>{weights.data(), 4};
    pointed.sample_weight = {weights.data(), 4};
    std::copy(s.begin(), s.end(), weights.begin());
    for (const rl::Options& options : {named, spanned, pointed}) {
        CHECK(!options.sample_weight.owner());
        CHECK(close({rl::ridge_loss(X, w, y, 0.1, options)}, {3.364}));
    }
    CHECK(close({loss_of({X, y, {{s.data(), 4}}}, {w, 0.1})}, {3.364}));
}

TEST(a_gradient_has_the_layout_that_is_named) {
    const Numbers candidates{0.2, 2, 1, 1};
    const rl::Model model{rl::column_major(candidates.data(), 2, 2), 0.1};
    Numbers loss(2), g(4), six(6);
    CHECK(throws("w is column-major", [&] { rl::evaluate({X, y}, model, loss, g); }));
    rl::evaluate({X, y}, model, loss, rl::Output::column_major(g.data(), 2, 2));
    CHECK(close(g, {-6.96, -1.6, 0.2, 0.2}));
    rl::evaluate({X, y}, model, loss, rl::Output::row_major(g.data(), 2, 2));
    CHECK(close(g, {-6.96, 0.2, -1.6, 0.2}));
    CHECK(throws("gradient has 3 columns", [&] {
        rl::evaluate({X, y}, model, loss, rl::Output::row_major(six.data(), 2, 3));
    }));
}

TEST(compressed_rows_are_taken_whole) {
    const rl::Compressed small = rl::compress({{X, y}});
    Numbers actual(3), expected(3);
    CHECK(close({rl::ridge_loss(small, w, 0.1), rl::value_and_grad(small, w, 0.1, actual)},
                {2.204, 2.204}));
    rl::value_and_grad(X, w, y, 0.1, expected);
    CHECK(close(actual, expected));
    rl::hessp(small, std::array{1, 2, 3}, 0.1, actual);
    rl::hessp(X, std::array{1, 2, 3}, 0.1, expected);
    CHECK(close(actual, expected));
    rl::Options options;
    options.sample_weight = s;
    CHECK(throws("cannot have a sample_weight",
                 [&] { return rl::ridge_loss(small, w, 0.1, options); }));
}

TEST(an_optimisers_parameters_in_c_arrays) {
    const float rows[4][2] = {{1, 1}, {2, 1}, {3, 1}, {4, 1}};
    const double theta[] = {0.2, 2, 1};
    double gradient[3];
    Numbers none, expected(3), two(2);
    rl::Options options;
    options.sample_weight = s;
    CHECK(close({rl::value_and_grad(rows, theta, y, 0.1, none, options)}, {1.364}));
    rl::value_and_grad(rows, theta, y, 0.1, gradient, options);
    CHECK(throws("gradient has 2 elements", [&] { rl::value_and_grad(X, theta, y, 0.1, two); }));
    options.intercept = 1;
    rl::value_and_grad(X, w, y, 0.1, expected, options);
    CHECK(close({gradient, gradient + 3}, expected));
    CHECK(throws("options.intercept is set too",
                 [&] { return rl::ridge_loss(X, theta, y, 0.1, options); }));
}

TEST(a_fit_keeps_its_intercept) {
    const rl::Fit fit{{2, -1}, 3};
    Numbers predictions(4), apart(8);
    rl::predict(X, fit, predictions);
    rl::predict(X, fit, {apart.data(), 4, 1, 2, 0});
    CHECK(predictions == Numbers({4, 6, 8, 10}) && apart == Numbers({4, 0, 6, 0, 8, 0, 10, 0}));
    CHECK(fit.predict(std::array{1, 1}) == 4 && fit.predict({4, 1}) == 10);
    CHECK(throws("the fit has 2 weights, but X has 1", [&] { return fit.predict({1}); }));

    rl::Options options;
    CHECK(close(
        {rl::ridge_loss(X, fit, y, 0.1), rl::ridge_loss(rl::compress({{X, y}}), fit, 0.1, options),
         rl::ridge_loss(X, {w}, y, 0.1)},
        {14, 14, 2.204}));
    options.intercept = 1;
    CHECK(throws("its own intercept", [&] { return rl::ridge_loss(X, fit, y, 0.1, options); }));
}

TEST(rows_as_arrays_and_y_as_a_row) {
    using Rows = std::array<std::array<double, 2>, 4>;
    const Rows rows{{{1, 1}, {2, 1}, {3, 1}, {4, 1}}};
    const std::vector<std::array<double, 2>> listed(rows.begin(), rows.end());
    const rl::Data data{Rows(rows), rl::row_major(y.data(), 1, 4)};
    CHECK(data.x.owner() && close({rl::ridge_loss(listed, w, y, 0.1), loss_of(data, {w, 0.1}),
                                   rl::ridge_loss(rl::compress({data}), w, 0.1)},
                                  {2.204, 2.204, 2.204}));
    Numbers error(1), expected(1);
    rl::cross_validate(data, {0.1}, {}, error);
    rl::cross_validate({X, y}, {0.1}, {}, expected);
    CHECK(error == expected && close(rl::minimizer(data, {}).weights, {1, 1}));
    CHECK(rl::compress({{rl::row_major(x.data(), 1, 2), rl::row_major(y.data(), 1, 4)}}).targets ==
          4);
}

TEST(a_stream_takes_braces_and_other_streams) {
    rl::Compressed first, second;
    first.add_row({1, 1}, 2);
    first.add_row({2, 1}, {3});
    second.add_row({x.data() + 4, 2}, 4);
    second.add_row({4, 1}, Numbers{5}, 0.5);
    first.add(second);
    first.add(rl::Compressed{});
    second.add(second);
    CHECK(first.total_weight == 3.5 && second.total_weight == 3 &&
          close(rl::minimizer(first, {}).weights, {1, 1}));
    Numbers theta(2);
    CHECK(
        throws<rl::NoWeight>("the stream has no rows", [&] { rl::Compressed{}.solve({}, theta); }));
}

TEST(evaluate_takes_what_minimize_wrote) {
    const rl::Data data{rl::Vector(x.data(), 4, 2), y};
    const Numbers alphas{0, 1.25};
    double theta[2][2], gradient[2][2];
    Numbers losses(2);
    rl::minimize(data, {alphas, true}, theta);
    rl::evaluate(data, {theta, alphas}, losses, gradient);
    CHECK(close(losses, {0, 0.625}) && std::abs(gradient[0][1]) + std::abs(gradient[1][1]) < 1e-14);
    CHECK(
        throws("intercept is set too", [&] { rl::evaluate(data, {theta, alphas, 1.0}, losses); }));
}
