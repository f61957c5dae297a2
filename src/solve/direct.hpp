// What the routes that factor H share. A few penalties get a factor each, and more share a
// reduction. Either serves if it contracts, and hides no dependence.
#pragma once

#include "factor/pencil.hpp"
#include "solve/route.hpp"

namespace ridgeloss::detail {

/// Above this, a stronger route is faster than ten more corrections, or the only one that
/// converges.
constexpr double most_contraction = 0.05;

class Basis;
class DirectRoute;
class DualSpace;

class DirectInverse final : public Inverse {
public:
    /// `amplification` is that at the least penalty, if it is known.
    DirectInverse(Reduction reduced, const DirectRoute& route, double amplification,
                  bool is_shared);

    void solve(Panel columns, Request request, Worker& worker) const override {
        reduction.solve(columns, request.penalties, request.energies, worker);
    }
    [[nodiscard]] Accuracy accuracy(double penalty) const override;
    [[nodiscard]] Accuracy of_unknowns(double penalty) const;
    /// Of a solve that nothing corrects, relative in the energy norm, for vectors that meet no more
    /// than this amplification.
    [[nodiscard]] double typical_error(double penalty, double exposure) const;

    /// The part of that which is not an error of G.
    [[nodiscard]] double rotation_error(double penalty) const;

    const Reduction reduction;

private:
    const DirectRoute& route_;
    std::optional<std::pair<double, double>> range_;
    double amplification_;
};

class DirectRoute : public Route {
public:
    DirectRoute(const char* name, Worker& worker, Pencil pencil, bool is_last = false)
        : Route({name, pencil.order() * pencil.order(), is_last}),
          pencil_(std::move(pencil)),
          worker_(worker) {}

    /// When penalties share a reduction.
    struct Sharing {
        size_t least_count;
        double most_error;  ///< of the reduction
        bool is_corrected;  ///< by refinement, to which a larger error only means more rounds
    };

    [[nodiscard]] InvertedAs<DirectInverse> invert(const double* penalties, size_t count,
                                                   const Sharing& sharing) const;
    [[nodiscard]] Inverted invert(const double* penalties, size_t count) const override;

    /// From that of the unknowns to that of the weights.
    [[nodiscard]] virtual Accuracy accuracy(const Accuracy& of_unknowns, double penalty) const = 0;

    [[nodiscard]] const Pencil& pencil() const { return pencil_; }
    /// What the unknowns are. With neither, they are the weights.
    [[nodiscard]] virtual const Basis* basis() const { return nullptr; }
    [[nodiscard]] virtual const DualSpace* space() const { return nullptr; }

    /// The same route with the exact dependences taken out, made from what this one holds, which is
    /// then spent. Null if it finds none, or the data does not confirm them.
    [[nodiscard]] virtual std::unique_ptr<DirectRoute> deflate() = 0;

protected:
    Pencil pencil_;

private:
    /// For each unknown, as in rank.hpp. None if the unknowns are known to be independent.
    [[nodiscard]] virtual Numbers clearances(double penalty, double covered) const = 0;

    [[nodiscard]] InvertedAs<DirectInverse> reduce_plainly(const double* penalties, size_t count,
                                                           double covered) const;

    Worker& worker_;
};

}  // namespace ridgeloss::detail
