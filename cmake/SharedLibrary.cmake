# libtexc: all components and LLVM in one file, which exports only the public interface.
get_target_property(components texc_components INTERFACE_LINK_LIBRARIES)
list(FILTER components INCLUDE REGEX "^texc_")
list(TRANSFORM components REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(texc SHARED ${objects})
add_library(texc::texc ALIAS texc)
target_include_directories(texc INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(texc INTERFACE cxx_std_20)
target_link_libraries(texc PRIVATE texc_components)

set(exports ${PROJECT_BINARY_DIR}/libtexc.map)
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/texc/*.h)
add_custom_command(OUTPUT ${exports}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/include/texc -DOUTPUT=${exports}
    -P ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  DEPENDS ${public_headers} ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  VERBATIM)
target_sources(texc PRIVATE ${exports})

set_target_properties(texc PROPERTIES
  # A minor release may add fields to public structs, so a host must be compiled again for it.
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports})
target_link_options(texc PRIVATE
  LINKER:--version-script=${exports}
  # The library's calls of its own functions need no look-up when it loads.
  LINKER:-Bsymbolic-functions
  # Most of LLVM is never reached, and neither are the libraries that those parts need.
  LINKER:--gc-sections LINKER:--as-needed
  # Its worker threads outlive a dlclose.
  LINKER:-z,nodelete)
