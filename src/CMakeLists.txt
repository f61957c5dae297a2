# The library. In a folder of its own, its objects outlive a new configuration by pip.
add_library(
  ridgeloss
  api/compress.cpp
  api/cross_validate.cpp
  api/evaluate.cpp
  api/minimize.cpp
  api/minimizer.cpp
  api/predict.cpp
  api/saving.cpp
  api/stream.cpp
  checks/sizes.cpp
  checks/values.cpp
  factor/centred_factor.cpp
  factor/centred_gram.cpp
  factor/cholesky.cpp
  factor/combinations.cpp
  factor/factor.cpp
  factor/givens.cpp
  factor/gram.cpp
  factor/gram_factor.cpp
  factor/householder.cpp
  factor/measure.cpp
  factor/merged_gram.cpp
  factor/moments.cpp
  factor/pencil.cpp
  factor/pivoted_qr.cpp
  factor/reduction.cpp
  factor/reflections.cpp
  factor/sparse_gram.cpp
  factor/triangle.cpp
  factor/triangular.cpp
  factor/tridiagonal.cpp
  factor/tsqr.cpp
  kernels/dispatch.cpp
  pass/cancellation.cpp
  pass/centred.cpp
  pass/dense_pass.cpp
  pass/finish.cpp
  pass/sparse_cancellation.cpp
  pass/sparse_pass.cpp
  pass/tiling.cpp
  readers/centring.cpp
  readers/copy.cpp
  readers/dense.cpp
  readers/rows.cpp
  readers/sparse.cpp
  readers/subset.cpp
  readers/table.cpp
  solve/conjugate_gradients.cpp
  solve/direct.cpp
  solve/dual/dependences.cpp
  solve/dual/equations.cpp
  solve/dual/factors.cpp
  solve/dual/iteration.cpp
  solve/dual/preconditioner.cpp
  solve/dual/space.cpp
  solve/equations.cpp
  solve/passes.cpp
  solve/path.cpp
  solve/primal/basis.cpp
  solve/primal/coefficients.cpp
  solve/primal/equations.cpp
  solve/primal/factors.cpp
  solve/primal/iteration.cpp
  solve/problem.cpp
  solve/refinement.cpp
  solve/regularised.cpp
  solve/schedule.cpp
  solve/strategy.cpp
  stream/solve.cpp
  support/buffer.cpp
  threads/blocks.cpp
  threads/pool.cpp
  validate/blocks.cpp
  validate/by_hat_matrix.cpp
  validate/by_lone_groups.cpp
  validate/by_refitting.cpp
  validate/by_training_grams.cpp
  validate/centred_product.cpp
  validate/costs.cpp
  validate/dual_hat.cpp
  validate/fold.cpp
  validate/groups.cpp
  validate/hat_matrix.cpp
  validate/lone_group.cpp
  validate/primal_hat.cpp
  validate/solutions.cpp
  validate/stack.cpp
  validate/tile.cpp
  validate/validate.cpp
  validate/validation.cpp)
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
