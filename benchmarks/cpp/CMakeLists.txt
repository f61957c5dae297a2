find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(versus_eigen versus_eigen.cpp)
target_link_libraries(versus_eigen PRIVATE ridgeloss::ridgeloss Eigen3::Eigen)
target_compile_options(versus_eigen PRIVATE -O3 -march=native
                                            $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
