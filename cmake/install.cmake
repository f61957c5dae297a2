include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ridgeloss)
write_basic_package_version_file(ridgeloss-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS ridgeloss EXPORT ridgeloss-targets)
install(DIRECTORY include/ridgeloss TYPE INCLUDE)
install(EXPORT ridgeloss-targets NAMESPACE ridgeloss:: DESTINATION ${package_dir})
install(FILES cmake/ridgeloss-config.cmake ${PROJECT_BINARY_DIR}/ridgeloss-config-version.cmake
        DESTINATION ${package_dir})
