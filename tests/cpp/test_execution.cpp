#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <new>
#include <thread>

#include "allocations.hpp"
#include "problem.hpp"

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return allocations++ == failing_allocation ? nullptr : std::malloc(size + (size == 0));
}
void* operator new(size_t size) {
    void* memory = operator new(size, std::nothrow);
    if (!memory) throw std::bad_alloc();
    return memory;
}
void* operator new[](size_t size) { return operator new(size); }
// Out of line, or GCC takes free() for a mismatch with new.
static void (*volatile release_memory)(void*) = std::free;
void operator delete(void* memory) noexcept { release_memory(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { release_memory(memory); }
void operator delete[](void* memory) noexcept { release_memory(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { release_memory(memory); }

TEST(a_tiny_call_allocates_nothing) {
    const Problem p(16, 6, 1);
    Numbers gradient(p.m);
    const std::vector<rl::Matrix> layouts = p.layouts();
    const long before = allocations;
    for (size_t dense = 0; dense < 4; ++dense) {
        const double loss = rl::ridge_loss(layouts[dense], p.w, p.y, 0.1);
        CHECK(rl::value_and_grad(layouts[dense], p.w, p.y, 0.1, gradient) == loss);
    }
    CHECK(allocations == before);
}

TEST(the_same_bits_for_any_thread_count) {
    for (const Problem& p : {Problem(30011, 5, 1), Problem(2100, 60, 7), Problem(9, 17001, 2)}) {
        p.in_every_layout([&](const rl::Matrix& x) {
            const Results alone = p.evaluate(p.data(x));
            const Numbers factor = rl::compress({p.data(x)}).values;
            CHECK(close(alone, p.expected()));
            for (const size_t threads : {2, 7}) {
                CHECK(p.evaluate(p.data(x), {threads}) == alone);
                CHECK(rl::compress({p.data(x)}, {threads}).values == factor);
            }
        });
    }
}

TEST(threads_follow_the_callers_rounding_mode) {
    const Problem p(100000, 5, 1);
    const rl::Data data = p.data(p.layouts()[0]);
    const Results nearest = p.evaluate(data, {3});
    std::fesetround(FE_UPWARD);
    const Results alone = p.evaluate(data);
    bool same = true;
    for (int i = 0; i < 10; ++i) same &= p.evaluate(data, {3}) == alone;
    std::fesetround(FE_TONEAREST);
    CHECK(same && !(alone == nearest));
}

TEST(many_callers_at_once) {
    const Problem p(30011, 5, 1);
    const std::vector<rl::Matrix> layouts = p.layouts();
    const Results expected = p.expected();
    std::atomic<int> right{0};
    std::vector<std::thread> callers;
    callers.reserve(layouts.size());
    for (const rl::Matrix& x : layouts) {
        callers.emplace_back([&] {
            for (size_t i = 0; i < 8; ++i) right += close(p.evaluate(p.data(x), {1 + i}), expected);
        });
    }
    for (std::thread& caller : callers) caller.join();
    CHECK(right == 8 * 7);
}

TEST(a_long_call_can_be_stopped_from_its_own_thread) {
    const double one = 1;
    const size_t n = size_t{1} << 36;
    const rl::Data endless{rl::element_strided(&one, n, 40, 0, 0), rl::Vector(&one, n, 0)};
    for (const size_t threads : {1, 3}) {
        int asked = 0;
        const auto stop = [&, caller = std::this_thread::get_id()] {
            CHECK(std::this_thread::get_id() == caller);
            return ++asked % 3 == 0;
        };
        double loss = 0;
        CHECK(throws<rl::Stopped>("stopped", [&] {
            rl::evaluate(endless, {rl::Vector(&one, 40, 0)}, {&loss, 1}, {}, {threads, stop});
        }));
        CHECK(throws<rl::Stopped>("stopped",
                                  [&] { return rl::compress({endless}, {threads, stop}); }));
        CHECK(asked == 6);
    }
}

TEST(a_path_can_be_stopped_at_any_stage) {
    const size_t m = 400;  // nearly square, so that most of the time is the reduction's
    const Problem p(m + 50, m, 1);
    std::vector<double> alphas(40), theta(m * alphas.size());
    for (size_t a = 0; a < alphas.size(); ++a) alphas[a] = 0.01 * static_cast<double>(a + 1);
    int asked = 0, limit = 0;
    const auto fit = [&] {
        rl::minimize(p.data(p.layouts()[0]), {alphas},
                     rl::Output::row_major(theta.data(), m, alphas.size()),
                     {1, [&] { return ++asked == limit; }});
    };
    fit();
    const int all = asked;
    CHECK(all > 20);
    for (limit = 1; limit <= all; limit += all / 10) {
        asked = 0;
        CHECK(throws<rl::Stopped>("stopped", fit) && asked == limit);
    }
}

TEST(any_allocation_may_fail) {
    const Problem p(30011, 5, 1);
    const rl::Data data = p.data(p.layouts()[1]);
    const Results expected = p.evaluate(data);
    int failures = 0;
    for (long i = 0; i < 60; ++i) {
        failing_allocation = allocations + i;
        try {
            CHECK(p.evaluate(data, {4}) == expected);
        } catch (const std::bad_alloc&) {
            ++failures;
        }
        failing_allocation = -1;
    }
    CHECK(failures > 3 && p.evaluate(data, {4}) == expected);
}
