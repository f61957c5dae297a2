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

add_subdirectory(src)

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
