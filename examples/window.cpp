// Fits the last 300 rows of a stream, whose slope changes from 2 to 5.
#include <cmath>
#include <cstdio>
#include <deque>
#include <ridgeloss/ridgeloss.hpp>

int main() {
    std::deque<ridgeloss::Compressed> blocks;
    for (int i = 0; i < 1000; ++i) {
        const double x = std::sin(i), y = (i < 700 ? 2 : 5) * x + 1;
        if (i % 100 == 0) blocks.emplace_back();
        if (blocks.size() > 3) blocks.pop_front();
        blocks.back().add_row({x}, y);
    }
    ridgeloss::Compressed window;
    for (const ridgeloss::Compressed& block : blocks) window.add(block);
    std::printf("%.3f\n", ridgeloss::minimizer(window, {0.0, true}).predict({1}));  // 6
}
