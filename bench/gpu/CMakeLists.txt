# The GPU bundle: `cmake --install` with `--component gpu_bundle` lays it out.
add_executable(texc_bundled EXCLUDE_FROM_ALL main.cpp)
foreach(program texc_cli cuda_tests cuda_runtime_tests)
  if(TARGET ${program})
    add_dependencies(texc_bundled ${program})
    target_link_libraries(texc_bundled PRIVATE $<TARGET_OBJECTS:${program}>)
  endif()
endforeach()
target_link_libraries(texc_bundled PRIVATE texc_test_support)
# A program at a fixed address needs no relocations, which would take 3 MB.
target_link_options(texc_bundled PRIVATE -no-pie
  LINKER:--wrap=main LINKER:--gc-sections LINKER:--as-needed LINKER:--strip-all)
set_target_properties(texc_bundled PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

set(bundled COMPONENT gpu_bundle EXCLUDE_FROM_ALL)
install(PROGRAMS run texc DESTINATION . ${bundled})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION . ${bundled})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/bench ${PROJECT_SOURCE_DIR}/examples DESTINATION . ${bundled}
  FILES_MATCHING PATTERN *.te PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tests/cases ${PROJECT_SOURCE_DIR}/tests/cuda
  DESTINATION tests OPTIONAL ${bundled} PATTERN *.cpp EXCLUDE PATTERN *.h EXCLUDE)
install(CODE "set(program \"$<TARGET_FILE:texc_bundled>\")" ${bundled})
install(SCRIPT InstallProgram.cmake ${bundled})
