# What `cmake --install` and CPack lay out. No installed file holds the prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS texc EXPORT texc
  LIBRARY COMPONENT texc_runtime NAMELINK_COMPONENT texc_development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/texc TYPE INCLUDE COMPONENT texc_development)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/texc)
write_basic_package_version_file(texcConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
# A host needs no other package, so the list of targets is the whole configuration.
install(EXPORT texc NAMESPACE texc:: FILE texcConfig.cmake
  DESTINATION ${package_folder} COMPONENT texc_development)
install(FILES ${PROJECT_BINARY_DIR}/texcConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT texc_development)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/texc RENAME copyright
  COMPONENT texc_development)

if(TARGET texc_cli)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(texc_cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
  if(libraries STREQUAL "../lib" AND NOT CMAKE_CONFIGURATION_TYPES)
    # CMake would leave room for that path with an empty one, which means the current folder.
    set_target_properties(texc_cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
  install(TARGETS texc_cli EXPORT texc COMPONENT texc_runtime)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The texc authors")
  set(CPACK_PACKAGE_DESCRIPTION "Write only the maths, and texc compiles a fast kernel from it.
This package holds the command, the C++ library and its headers.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  # `texc build` links a shared library with the system's C compiler.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler")
  include(CPack)
endif()
