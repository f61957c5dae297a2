cmake_minimum_required(VERSION 3.21...4.0)

file(STRINGS include/ridgeloss/version.hpp version REGEX "^#define")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(ridgeloss VERSION ${version} DESCRIPTION "The ridge regression loss, fast" LANGUAGES CXX)

option(RIDGELOSS_BUILD_TESTS "Build the C++ tests and examples" OFF)
option(RIDGELOSS_TEST_EIGEN "Also build the tests and the example that need Eigen" OFF)
option(RIDGELOSS_TEST_OTHER_LIBRARIES "Also build the example that needs Armadillo and OpenCV" OFF)
option(RIDGELOSS_TEST_MDSPAN "Also build the example that needs std::mdspan" OFF)
option(RIDGELOSS_BUILD_BENCHMARKS "Build the C++ benchmark, which needs Eigen" OFF)
option(RIDGELOSS_INSTALL "Install the C++ library and its CMake package" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compile.cmake)
find_package(Threads REQUIRED)

if(SKBUILD)
  set(BUILD_SHARED_LIBS OFF) # a wheel holds one binary
endif()

add_library(
  ridgeloss
  src/api/compress.cpp
  src/api/cross_validate.cpp
  src/api/evaluate.cpp
  src/api/minimize.cpp
  src/api/minimizer.cpp
  src/api/predict.cpp
  src/api/saving.cpp
  src/api/stream.cpp
  src/checks/sizes.cpp
  src/checks/values.cpp
  src/factor/centred_factor.cpp
  src/factor/centred_gram.cpp
  src/factor/cholesky.cpp
  src/factor/combinations.cpp
  src/factor/factor.cpp
  src/factor/givens.cpp
  src/factor/gram.cpp
  src/factor/gram_factor.cpp
  src/factor/householder.cpp
  src/factor/measure.cpp
  src/factor/merged_gram.cpp
  src/factor/moments.cpp
  src/factor/pencil.cpp
  src/factor/pivoted_qr.cpp
  src/factor/reduction.cpp
  src/factor/reflections.cpp
  src/factor/sparse_gram.cpp
  src/factor/triangle.cpp
  src/factor/triangular.cpp
  src/factor/tridiagonal.cpp
  src/factor/tsqr.cpp
  src/kernels/dispatch.cpp
  src/pass/cancellation.cpp
  src/pass/centred.cpp
  src/pass/dense_pass.cpp
  src/pass/finish.cpp
  src/pass/sparse_cancellation.cpp
  src/pass/sparse_pass.cpp
  src/pass/tiling.cpp
  src/readers/centring.cpp
  src/readers/copy.cpp
  src/readers/dense.cpp
  src/readers/rows.cpp
  src/readers/sparse.cpp
  src/readers/subset.cpp
  src/readers/table.cpp
  src/solve/conjugate_gradients.cpp
  src/solve/direct.cpp
  src/solve/dual/dependences.cpp
  src/solve/dual/equations.cpp
  src/solve/dual/factors.cpp
  src/solve/dual/iteration.cpp
  src/solve/dual/preconditioner.cpp
  src/solve/dual/space.cpp
  src/solve/equations.cpp
  src/solve/passes.cpp
  src/solve/path.cpp
  src/solve/primal/basis.cpp
  src/solve/primal/coefficients.cpp
  src/solve/primal/equations.cpp
  src/solve/primal/factors.cpp
  src/solve/primal/iteration.cpp
  src/solve/problem.cpp
  src/solve/refinement.cpp
  src/solve/regularised.cpp
  src/solve/schedule.cpp
  src/solve/strategy.cpp
  src/stream/solve.cpp
  src/support/buffer.cpp
  src/threads/blocks.cpp
  src/threads/pool.cpp
  src/validate/blocks.cpp
  src/validate/by_hat_matrix.cpp
  src/validate/by_lone_groups.cpp
  src/validate/by_refitting.cpp
  src/validate/by_training_grams.cpp
  src/validate/centred_product.cpp
  src/validate/costs.cpp
  src/validate/dual_hat.cpp
  src/validate/fold.cpp
  src/validate/groups.cpp
  src/validate/hat_matrix.cpp
  src/validate/lone_group.cpp
  src/validate/primal_hat.cpp
  src/validate/solutions.cpp
  src/validate/stack.cpp
  src/validate/tile.cpp
  src/validate/validate.cpp
  src/validate/validation.cpp)
add_library(ridgeloss::ridgeloss ALIAS ridgeloss)
ridgeloss_configure(ridgeloss)
target_include_directories(ridgeloss INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ridgeloss PRIVATE Threads::Threads)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(ridgeloss PUBLIC RIDGELOSS_SHARED)
  set_target_properties(
    ridgeloss PROPERTIES VERSION ${PROJECT_VERSION}
                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

# Asks the compiler, since CMAKE_SYSTEM_PROCESSOR names the host when macOS builds for another CPU.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#if !defined(__x86_64__) && !defined(_M_X64)\n#error\n#endif\nint main() {}" RIDGELOSS_X86)

ridgeloss_add_kernels(ridgeloss baseline)
if(RIDGELOSS_X86)
  target_compile_definitions(ridgeloss PRIVATE RIDGELOSS_X86)
  # Unlike GCC, Clang would divide ahead of the test for zero, and raise the caller's flags.
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND NOT MSVC)
    target_compile_options(ridgeloss PRIVATE -ffp-exception-behavior=maytrap)
  endif()
  if(MSVC)
    ridgeloss_add_kernels(ridgeloss avx2 /arch:AVX2)
    ridgeloss_add_kernels(ridgeloss avx512 /arch:AVX512)
  else()
    ridgeloss_add_kernels(ridgeloss avx2 -mavx2 -mfma)
    ridgeloss_add_kernels(ridgeloss avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
                          -mprefer-vector-width=512)
  endif()
endif()

if(SKBUILD)
  add_subdirectory(src/bindings)
elseif(RIDGELOSS_INSTALL)
  include(cmake/install.cmake)
endif()

if(RIDGELOSS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(RIDGELOSS_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks/cpp)
endif()
