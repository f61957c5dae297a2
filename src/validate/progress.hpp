#pragma once

#include "validate/methods.hpp"

namespace ridgeloss::detail {

/// The share of a call that is done: that of the closed pairs, and between those, the work against
/// the expected cost.
class Progress {
public:
    Progress(const Execution& given, const std::function<void(double)>& report) : execution(given) {
        if (!report) return;
        execution.stop = [&] {
            if (validation_) {
                share_ = std::max(share_ + (1 - share_) * step_, 0.9 * validation_->share_closed());
                report(part_.first + part_.second * share_);
            }
            return given.stop && given.stop();
        };
    }

    /// One that makes up this much of the call.
    void run(Validation& validation, double part = 1) {
        constexpr double cycles_per_poll = 1e6;
        step_ = std::min(cycles_per_poll / cost_of(validation), 0.1);
        share_ = 0;
        part_ = {part_.first + part_.second, part};
        validation_ = &validation;
        validate(validation);
        validation_ = nullptr;
    }

    Execution execution;

private:
    const Validation* validation_ = nullptr;
    std::pair<double, double> part_{0, 0};  // where it starts, and its size
    double share_ = 0, step_ = 0;
};

}  // namespace ridgeloss::detail
