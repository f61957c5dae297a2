# An application that uses ridgeloss in the way that HOW names: find_package, add_subdirectory or
# FetchContent.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
cmake_path(SET repository NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../..)

add_compile_options(-Wall -Wextra -Werror)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)

if(HOW STREQUAL find_package)
  find_package(ridgeloss 0.1 REQUIRED)
elseif(HOW STREQUAL add_subdirectory)
  add_subdirectory(${repository} ridgeloss)
else()
  include(FetchContent)
  FetchContent_Declare(ridgeloss SOURCE_DIR ${repository})
  FetchContent_MakeAvailable(ridgeloss)
endif()

add_executable(embed ${repository}/examples/embed.cpp)
target_link_libraries(embed PRIVATE ridgeloss::ridgeloss)

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE ridgeloss::ridgeloss)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE plugin)

enable_testing()
add_test(NAME embed COMMAND embed)
set_tests_properties(embed PROPERTIES PASS_REGULAR_EXPRESSION
                                      "^loss 2.204\nslope in the intercept -3\nlosses 2.204 0.2\n$")
add_test(NAME shared_library COMMAND host)
