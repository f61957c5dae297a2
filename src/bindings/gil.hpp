// Long calls run without the GIL, and take it back now and then to let Ctrl-C through.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>

#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss::python {

/// `meanwhile` is called with the GIL, and returns false if it has raised an exception.
template <class Call>
void without_gil(std::size_t threads, Call call, const std::function<bool()>& meanwhile = {}) {
    using Clock = std::chrono::steady_clock;
    // Rare enough that waiting for the GIL, up to 5 ms each time, costs little.
    constexpr std::chrono::milliseconds between_checks{100};
    struct {
        Clock::time_point next_check;
        PyThreadState* thread;
    } state{Clock::now() + between_checks, PyEval_SaveThread()};

    const auto signal_raised = [&] {
        if (Clock::now() < state.next_check) return false;
        PyEval_RestoreThread(state.thread);
        const bool raised = PyErr_CheckSignals() != 0 || (meanwhile && !meanwhile());
        state.thread = PyEval_SaveThread();
        state.next_check = Clock::now() + between_checks;
        return raised;
    };

    std::exception_ptr error;
    try {
        call(Execution{threads, signal_raised});
    } catch (...) {
        error = std::current_exception();
    }
    PyEval_RestoreThread(state.thread);
    if (PyErr_Occurred()) throw pybind11::error_already_set();
    if (error) std::rethrow_exception(error);
}

}  // namespace ridgeloss::python
