set(CMAKE_UNITY_BUILD OFF) # the files have constants of the same names
set(sources test_cancellation.cpp test_cross_validation.cpp test_errors.cpp test_execution.cpp
            test_minimizer.cpp test_offsets.cpp test_results.cpp test_stream.cpp test_traps.cpp main.cpp)
add_library(ridgeloss_test_objects OBJECT ${sources})
target_link_libraries(ridgeloss_test_objects PUBLIC ridgeloss::ridgeloss Threads::Threads)
if(NOT BUILD_SHARED_LIBS) # which hides the internal functions
  target_sources(ridgeloss_test_objects PRIVATE test_factors.cpp)
  target_include_directories(ridgeloss_test_objects PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()

add_executable(ridgeloss_tests)
target_link_libraries(ridgeloss_tests PRIVATE ridgeloss_test_objects)
set(instruction_sets baseline)
if(RIDGELOSS_X86)
  list(APPEND instruction_sets avx2 avx512)
endif()
foreach(isa ${instruction_sets})
  add_test(NAME up_to_${isa} COMMAND ridgeloss_tests)
  set_tests_properties(up_to_${isa} PROPERTIES ENVIRONMENT RIDGELOSS_ISA=${isa})
endforeach()

function(test_example name output)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/examples/${name}.cpp)
  target_link_libraries(${name} PRIVATE ridgeloss::ridgeloss ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${output}\n$")
endfunction()

test_example(choose_alpha "alpha 0, error 4.0023\n2 2.8 2.6 3")
test_example(stream "2.00 -1.00 [+] 1.00\n5.00 -1.00 [+] 1.00")
if(RIDGELOSS_TEST_EIGEN)
  find_package(Eigen3 REQUIRED NO_MODULE)
  test_example(fit_eigen "2.000 -1.000 [+] 1.000" Eigen3::Eigen)
  add_executable(eigen_tests test_eigen.cpp main.cpp)
  target_compile_features(eigen_tests PRIVATE cxx_std_20)
  target_link_libraries(eigen_tests PRIVATE ridgeloss::ridgeloss Eigen3::Eigen)
  add_test(NAME eigen COMMAND eigen_tests)
endif()

# The same tests on another form of the baseline kernels, which the linker takes in place of the
# static library's own.
function(test_other_baseline name)
  add_executable(${name})
  ridgeloss_add_kernels(${name} baseline)
  target_compile_definitions(${name}_baseline PRIVATE ${ARGN})
  target_compile_options(${name}_baseline PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-Wno-psabi>)
  target_link_libraries(${name} PRIVATE ridgeloss_test_objects)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RIDGELOSS_ISA=baseline)
endfunction()

option(RIDGELOSS_TEST_VECTOR_FORMS "Also test eight lanes without AVX-512, and MSVC's vectors" ON)
if(RIDGELOSS_TEST_VECTOR_FORMS AND NOT BUILD_SHARED_LIBS)
  test_other_baseline(eight_lanes RIDGELOSS_LANES=8)
  test_other_baseline(plain_vectors RIDGELOSS_PLAIN_VECTORS)
endif()

if(RIDGELOSS_X86 AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  foreach(isa avx2 avx512)
    add_test(NAME ${isa}_shares_no_code COMMAND ${CMAKE_NM} --defined-only --extern-only
                                                $<TARGET_OBJECTS:ridgeloss_${isa}>)
    set_tests_properties(${isa}_shares_no_code PROPERTIES PASS_REGULAR_EXPRESSION ${isa}_kernels
                                                          FAIL_REGULAR_EXPRESSION " [TW] _Z")
  endforeach()
endif()
