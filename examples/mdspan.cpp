// A loss of 2.204, from a std::mdspan of any strided layout. This needs C++23.
#include <cstdio>
#include <mdspan>
#include <ridgeloss/ridgeloss.hpp>

int main() {
    const double x[] = {1, 1, 2, 1, 3, 1, 4, 1}, w[] = {0.2, 2}, y[] = {2, 3, 4, 5};
    const std::mdspan S(&x[0], 4, 2);
    const auto of_mdspan = ridgeloss::element_strided(S.data_handle(), S.extent(0), S.extent(1),
                                                      S.stride(0), S.stride(1));
    std::printf("%g\n", ridgeloss::ridge_loss(of_mdspan, w, y, 0.1));
}
