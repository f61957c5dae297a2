include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ridgeloss)
write_basic_package_version_file(ridgeloss-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS ridgeloss EXPORT ridgeloss-targets)
install(DIRECTORY include/ridgeloss TYPE INCLUDE)
install(EXPORT ridgeloss-targets NAMESPACE ridgeloss:: DESTINATION ${package_dir})
install(FILES cmake/ridgeloss-config.cmake ${PROJECT_BINARY_DIR}/ridgeloss-config-version.cmake
        DESTINATION ${package_dir})

# Its paths start from its own folder, so that it holds for any prefix.
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir}
           OUTPUT_VARIABLE pkgconfig_to_include)
file(
  GENERATE
  OUTPUT ridgeloss.pc
  CONTENT
    "Name: ridgeloss
Description: ${PROJECT_DESCRIPTION}
Version: ${PROJECT_VERSION}
Cflags: -I\${pcfiledir}/${pkgconfig_to_include}$<$<BOOL:${BUILD_SHARED_LIBS}>: -DRIDGELOSS_SHARED>
Libs: -L\${pcfiledir}/.. -lridgeloss ${CMAKE_THREAD_LIBS_INIT}
")
install(FILES ${PROJECT_BINARY_DIR}/ridgeloss.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
