# Precompiles headers, and uses ccache and mold where they exist and nothing else was chosen. This
# affects only texc's own targets.

# With paths relative to the checkout, each of its build folders, pip's too, shares one set of
# objects, and so does any other checkout.
find_program(TEXC_CCACHE ccache)
if(TEXC_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} sh ${CMAKE_CURRENT_LIST_DIR}/run_ccache ${TEXC_CCACHE})
endif()

# texc_precompile(TARGET headers...) takes the headers as an #include line names them. As full
# paths, they would differ between checkouts. Clang stamps its precompiled headers with the times of
# files, which defeats ccache, so it does without.
function(texc_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(TRANSFORM ARGN REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()

if(NOT CMAKE_LINKER_TYPE AND NOT "${CMAKE_EXE_LINKER_FLAGS}${CMAKE_SHARED_LINKER_FLAGS}" MATCHES
    "-fuse-ld=[^m]")
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold TEXC_HAVE_MOLD)
  if(TEXC_HAVE_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()
