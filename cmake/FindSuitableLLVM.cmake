# Defines texc_llvm from LLVM 19 or later, even where the system's default LLVM is older.
# LLVM's own package accepts only an exact major version, so each is asked for in turn.
foreach(major RANGE 19 22)
  if(NOT LLVM_FOUND)
    set(chosen_dir ${LLVM_DIR})
    find_package(LLVM ${major}.1 CONFIG QUIET HINTS /usr/lib/llvm-${major})
    if(NOT LLVM_FOUND AND chosen_dir)
      set(LLVM_DIR ${chosen_dir} CACHE PATH "The folder of LLVMConfig.cmake" FORCE)
    endif()
  endif()
endforeach()
if(NOT LLVM_FOUND)
  texc_missing("LLVM 19 or later; LLVM_DIR may name the folder of its LLVMConfig.cmake"
    llvm-19-dev libzstd-dev zlib1g-dev)
endif()
# LLVM's package asks for these, but goes on without them.
if(LLVM_ENABLE_ZSTD AND NOT zstd_FOUND)
  texc_missing("zstd, for LLVM" libzstd-dev)
endif()
if(LLVM_ENABLE_ZLIB AND NOT ZLIB_FOUND)
  texc_missing("zlib, for LLVM" zlib1g-dev)
endif()
message(STATUS "Using LLVM ${LLVM_PACKAGE_VERSION} from ${LLVM_DIR}")

# Linked statically: the first compile in a process is faster, and a host may hold another LLVM.
llvm_map_components_to_libnames(llvm_libraries orcjit scalaropts nativecodegen)
add_library(texc_llvm INTERFACE)
target_include_directories(texc_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(texc_llvm INTERFACE ${llvm_libraries})
