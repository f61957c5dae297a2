# An application's fast-math flags would remove the checks for NaN, and fused operations would break
# the error terms of doubled precision. clang-cl fuses even under /fp:precise.
function(ridgeloss_round_exactly target)
  if(MSVC)
    target_compile_options(${target} PRIVATE /fp:precise
                                             $<$<CXX_COMPILER_ID:Clang>:/clang:-ffp-contract=off>)
  else()
    target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off)
  endif()
endfunction()

# How the library's own sources are compiled. Only C++17 itself reaches its users.
function(ridgeloss_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${ridgeloss_SOURCE_DIR}/include
                                               ${ridgeloss_SOURCE_DIR}/src)
  # Link-time optimisation could move AVX code out of its kernels.
  set_target_properties(
    ${target}
    PROPERTIES POSITION_INDEPENDENT_CODE ON
               INTERPROCEDURAL_OPTIMIZATION OFF
               CXX_VISIBILITY_PRESET hidden
               VISIBILITY_INLINES_HIDDEN ON)
  ridgeloss_round_exactly(${target})
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -fno-math-errno -fno-lto $<$<NOT:$<CONFIG:Debug>>:-O3>)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL MSVC) # standard C++, which it leaves off
    target_compile_options(${target} PRIVATE /permissive- /Zc:externConstexpr /Zc:lambda)
  endif()
  # GCC spills AVX registers with aligned moves, but does not align the stack for them on Windows.
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()

# Compiles the kernels for one instruction set, with the flags that follow, into a library.
function(ridgeloss_add_kernels library isa)
  set(target ${library}_${isa})
  add_library(${target} OBJECT ${ridgeloss_SOURCE_DIR}/src/kernels/kernels.cpp)
  ridgeloss_configure(${target})
  target_compile_options(${target} PRIVATE ${ARGN})
  target_compile_definitions(${target} PRIVATE RIDGELOSS_SIMD_${isa} RIDGELOSS_ISA="${isa}"
                                               RIDGELOSS_KERNELS=${isa}_kernels)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()
