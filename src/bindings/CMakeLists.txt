find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# NO_EXTRAS keeps link-time optimisation off.
pybind11_add_module(_core NO_EXTRAS arrow.cpp module.cpp rounding.cpp views.cpp)
target_link_libraries(_core PRIVATE ridgeloss::ridgeloss)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
ridgeloss_round_exactly(_core) # as rounding.cpp counts on
target_link_options(_core PRIVATE $<$<BOOL:${MINGW}>:-static>) # Python has none of MinGW's DLLs
target_compile_definitions(
  _core PRIVATE RIDGELOSS_VERSION="${PROJECT_VERSION}"
                RIDGELOSS_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
install(TARGETS _core DESTINATION ridgeloss)
