# A kernel that is built ahead of time carries the library's own runtime. For each architecture,
# those sources and the parts of libstdc++ that they use become one object file, which needs only
# what any C program has. texc holds these objects as data.

file(GLOB standalone_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  base/*.cpp runtime/*.cpp standalone/call.cpp)
# These are of no use to it.
list(FILTER standalone_sources EXCLUDE REGEX "runtime/kernel|half|unique_names|quoting|dlpack|stack|entry_point")
set(standalone_folder ${CMAKE_CURRENT_BINARY_DIR}/standalone)
# As one unit, they compile in a third of the time.
list(TRANSFORM standalone_sources REPLACE ".+" "#include <\\0>\n")
string(CONCAT standalone_includes ${standalone_sources})
file(CONFIGURE OUTPUT ${standalone_folder}/runtime.cpp CONTENT "${standalone_includes}")
set(standalone_holder driver/standalone/embedded.cpp)

function(texc_standalone_runtime architecture compiler)
  execute_process(COMMAND ${compiler} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT EXISTS "${library}")
    string(REPLACE _ - package g++-${architecture}-linux-gnu)
    message(STATUS "texc build will not serve ${architecture}: that needs the package ${package}")
    return()
  endif()

  set(folder ${standalone_folder}/${architecture})
  file(MAKE_DIRECTORY ${folder})
  get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM fmt_headers PREPEND -idirafter)
  # A program keeps these protections only if all its objects have them.
  if(architecture STREQUAL x86_64)
    set(protection -fcf-protection=full)
  else()
    set(protection -mbranch-protection=standard)
  endif()
  set(objects)
  foreach(source ${standalone_folder}/runtime.cpp ${CMAKE_CURRENT_SOURCE_DIR}/standalone/libraries.cpp)
    cmake_path(GET source STEM name)
    list(APPEND objects ${folder}/${name}.o)
    # Not the project's flags: a built kernel takes no sanitizer and no -march from them.
    # Without trapping maths, fmt needs nothing of libm.
    add_custom_command(OUTPUT ${folder}/${name}.o
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compiler} -std=c++20 -O2 -fPIC -fvisibility=hidden
        -fno-trapping-math -ffunction-sections -fdata-sections ${protection}
        -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
        -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src ${fmt_headers}
        -MD -MF ${folder}/${name}.d -c ${source} -o ${folder}/${name}.o
      DEPENDS ${source}
      DEPFILE ${folder}/${name}.d
      COMMENT "Building ${name}.cpp for built kernels on ${architecture}" VERBATIM)
  endforeach()
  # The unwinder is left to the final link: in a static program, only that one knows the frames.
  add_custom_command(OUTPUT ${folder}.o
    COMMAND ${compiler} -r -nostdlib -Wl,--gc-sections,--undefined=texc_call,--strip-debug
      ${objects} ${library} -lgcc -o ${folder}.o
    DEPENDS ${objects}
    COMMENT "Linking the runtime for built kernels on ${architecture}" VERBATIM)

  string(TOUPPER ${architecture} name)
  set_property(SOURCE ${standalone_holder} APPEND PROPERTY OBJECT_DEPENDS ${folder}.o)
  set_property(SOURCE ${standalone_holder} APPEND PROPERTY COMPILE_DEFINITIONS
    TEXC_RUNTIME_${name}="${folder}.o")
endfunction()

# Never built: it tells editors and clang-tidy how these files are compiled.
add_library(texc_standalone OBJECT EXCLUDE_FROM_ALL standalone/call.cpp standalone/libraries.cpp)
target_link_libraries(texc_standalone PRIVATE texc_settings)

set(c_types ${CMAKE_CURRENT_SOURCE_DIR}/standalone/c_types.h)
set_source_files_properties(${standalone_holder} PROPERTIES
  COMPILE_DEFINITIONS TEXC_C_TYPES="${c_types}" OBJECT_DEPENDS ${c_types}
  # Link-time optimisation would lose the files that it includes as data.
  COMPILE_OPTIONS -fno-lto)

texc_standalone_runtime(${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_CXX_COMPILER})
if(texc_other_architecture)
  find_program(TEXC_CROSS_CXX ${texc_other_architecture}-linux-gnu-g++
    DOC "The compiler for the runtime of kernels that are built for another architecture")
  texc_standalone_runtime(${texc_other_architecture} ${TEXC_CROSS_CXX})
  set_property(SOURCE codegen/llvm/machine.cpp APPEND PROPERTY COMPILE_DEFINITIONS TEXC_CROSS_COMPILE)
endif()
