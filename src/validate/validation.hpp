// One cross-validation. Each pair of an alpha and a group is open until some method has found its
// held-out residuals e, and estimated their error as small enough. The next method takes the rest.
#pragma once

#include <map>
#include <string>

#include "solve/problem.hpp"
#include "validate/groups.hpp"

namespace ridgeloss::detail {

/// For the estimated errors of e, relative to its root mean square. They are typical errors times a
/// few, and the promise is 1e-6.
constexpr double held_out_tolerance = 2e-7;
/// Of the centred y. Below this no digits are promised, so smaller residuals are judged by it.
constexpr double least_residual = 1e-9;

/// What a method has found for some groups.
struct Findings {
    Findings() = default;
    Findings(Indices of_groups, size_t alphas, size_t targets)
        : groups(std::move(of_groups)), is_found(alphas * groups.size()), sums(alphas * targets) {}

    Indices groups;
    std::vector<char> is_found;  ///< for each alpha and group
    Numbers sums;                ///< of s e^2 over what is found, for each alpha and target
};

/// Where predictions go.
struct Predictions {
    double* data;  ///< row after row
    size_t width;
    std::vector<Indices> columns;  ///< that each model fills
    Numbers shifts;                ///< to add, for each target
    Indices rows{};                ///< the place of each row; none if it is its own number
};

class Validation {
public:
    struct Request {
        Numbers alphas;  ///< ascending
        bool fits_intercept;
        std::optional<Vector> penalty_factor;
        Indices labels;  ///< as Groups takes them
        const Predictions* predictions = nullptr;
        const Problem::Origin* origin = nullptr;
    };

    /// X is dense or CSR.
    Validation(const Data& data, Request of, Worker& worker);

    const Request request;
    /// Model a * targets + c has alpha a and target c.
    const Problem problem;
    const size_t targets;
    const Numbers roots;  ///< of the weights, in the Problem's scale
    const Groups groups;
    Numbers sums;                             ///< as in Findings
    std::map<std::string, size_t> closed_by;  ///< the pairs of each method, for tests to see

    [[nodiscard]] size_t alphas() const { return request.alphas.size(); }
    [[nodiscard]] bool is_open(size_t alpha, size_t group) const {
        return open_[alpha * groups.count() + group];
    }
    [[nodiscard]] size_t open_count(size_t alpha) const { return open_counts_[alpha]; }
    /// For any alpha.
    [[nodiscard]] Indices open_groups() const;
    /// Those for a hat matrix at these alphas: of no more than so many rows, which all have weight.
    [[nodiscard]] Indices open_groups(const Indices& of_alphas, size_t most_rows) const;
    [[nodiscard]] Indices open_alphas() const;
    [[nodiscard]] Indices open_alphas(size_t group) const;
    void close(size_t alpha, size_t group);
    /// The share of the pairs that are closed. Any thread may ask.
    [[nodiscard]] double share_closed() const { return share_closed_; }

    /// Enters what `find` finds in each block, in the order of the blocks.
    void settle(const char* method, Blocks blocks,
                const std::function<Findings(size_t block, Worker& worker)>& find);

    [[nodiscard]] double weight_of(Listed rows) const;
    /// From a row's e.
    void predict(size_t row, size_t model, double residual) const;
    /// Returns the sum of s e^2, for one model's unweighted e of some rows, and predicts. `e` is
    /// spoiled.
    double record(Listed rows, const double* row_roots, size_t model, double* e) const;
    [[nodiscard]] Numbers roots_at(Listed rows) const;

private:
    [[nodiscard]] Indices open_for(const Indices& of_alphas) const;

    std::vector<bool> open_;
    Indices open_counts_;
    std::atomic<double> share_closed_{0};
    double share_of_each_ = 0;
};

/// An alpha for each model, when each of these goes with every target.
Numbers for_each_target(const Numbers& alphas, size_t targets);

}  // namespace ridgeloss::detail
