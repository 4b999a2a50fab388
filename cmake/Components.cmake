# What all of the project's own code is compiled with.
add_library(texc_settings INTERFACE)
target_include_directories(texc_settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
if(TEXC_PORTABLE)
  # fmt's functions, compiled once. As a library of headers alone, it would double the build's time.
  file(CONFIGURE OUTPUT fmt.cpp CONTENT [[
    #include <fmt/format-inl.h>
    namespace fmt::detail {
    template thousands_sep_result<char> thousands_sep_impl(locale_ref);
    template char decimal_point_impl(locale_ref);
    }]])
  add_library(texc_fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cpp)
  target_include_directories(texc_fmt SYSTEM PUBLIC
    $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(texc_settings INTERFACE texc_fmt)
  # Each binary hides its own copy, so the process may hold any other. They share the system's
  # unwinder, through which an exception passes from one to the next.
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a:libtexc_fmt.a)
else()
  target_link_libraries(texc_settings INTERFACE fmt::fmt)
endif()
target_compile_options(texc_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers -fno-semantic-interposition
  # GCC 12 reports overlap in plain std::string code (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  # Clang reports a deprecated call within GCC 12's own std::stable_sort.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
  # A host project with no build type still gets a compiler that is quick.
  $<$<CONFIG:>:-O2>
  $<$<BOOL:${TEXC_WARNINGS_AS_ERRORS}>:-Werror>)

# All components, linked statically: for libtexc itself, and for tests that look inside it.
add_library(texc_components INTERFACE)
target_include_directories(texc_components INTERFACE ${PROJECT_SOURCE_DIR}/include)

# texc_component(NAME [USES targets...] [PRECOMPILE headers...]) makes the library texc_NAME of all
# sources under src/NAME. The headers are those that most of its sources include.
function(texc_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRECOMPILE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(texc_${name} STATIC ${sources})
  target_link_libraries(texc_${name} PRIVATE texc_settings ${arg_USES})
  target_link_libraries(texc_components INTERFACE texc_${name})
  if(arg_PRECOMPILE)
    texc_precompile(texc_${name} algorithm cmath ranges base/diagnostics.h ${arg_PRECOMPILE})
  endif()
  if(TEXC_SANITIZE STREQUAL "address")
    # What guides libFuzzer. Tracing comparisons is slow, so only the readers of files do that.
    target_compile_options(texc_${name} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table
      $<$<STREQUAL:${name},frontend>:-fsanitize-coverage=trace-cmp>)
  endif()
endfunction()
