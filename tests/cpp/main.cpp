#include <cstdio>
#include <ridgeloss/ridgeloss.hpp>

#include "check.hpp"

int main() {
    std::printf("instruction set: %s\n", ridgeloss::instruction_set());
    std::size_t failed = 0;
    for (const auto& [name, test] : all_tests) {
        try {
            test();
        } catch (const std::exception& error) {
            std::printf("FAILED %s: %s\n", name, error.what());
            ++failed;
        }
    }
    std::printf("%zu passed, %zu failed\n", all_tests.size() - failed, failed);
    return failed > 0 || all_tests.empty() ? 1 : 0;
}
