#pragma once

#include <algorithm>

#include "solve/direct.hpp"
#include "solve/refinement.hpp"

namespace ridgeloss::detail {

/// What is done with the routes that factor H: a fit, or a cross-validation.
class Job {
public:
    Job() = default;
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    virtual ~Job() = default;

    /// Finishes those of the `models` that the route is good enough for. They are in the order of
    /// their penalties.
    virtual void take(const Problem& problem, const DirectRoute& route, const Indices& models) = 0;
    [[nodiscard]] virtual bool is_done(size_t model) const = 0;

    /// Whether to look for exact dependences before the route has failed at this model. Only the
    /// dual's routes outlive that search.
    [[nodiscard]] virtual bool prefers_deflation(const Problem& /*problem*/,
                                                 const DirectRoute& /*route*/,
                                                 size_t /*model*/) const {
        return false;
    }

    [[nodiscard]] Indices still_open(Indices models) const {
        const auto is_finished = [&](size_t model) { return is_done(model); };
        models.erase(std::remove_if(models.begin(), models.end(), is_finished), models.end());
        return models;
    }
};

enum class Side : std::uint8_t { primal, dual };

/// Offers the job the routes that factor H in doubles, the cheapest first, until it is done.
void offer_factors(const Problem& problem, Side side, Job& job);

/// Tries all routes that suit the data, the cheapest first, until every model is solved.
void solve(const Problem& problem, Solution& solution);
std::vector<Summary> solve(const Problem& problem, Output theta);

/// Rough costs, in processor cycles.
struct Costs {
    /// For so many distinct penalties, and so many solves by iteration.
    Costs(const Problem& problem, size_t penalties, size_t solves);
    double dense_gram, sparse_gram, cholesky, iteration;
};

}  // namespace ridgeloss::detail
