# The GPU simulator, a stand-in for the CUDA driver: sim/libcuda.so.1. It is never installed.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS library/*.cpp)
add_library(texc_simulator SHARED ${sources})
set_target_properties(texc_simulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(texc_simulator PRIVATE library PUBLIC ..)
target_link_libraries(texc_simulator PRIVATE texc_settings Threads::Threads)
target_link_options(texc_simulator PRIVATE LINKER:-z,nodelete)
if(NOT TEXC_SANITIZE) # Their functions come from the program that loads it.
  target_link_options(texc_simulator PRIVATE LINKER:--no-undefined)
endif()

# Thousands of programs run on it, so it is optimised in every build, with vector loops over lanes.
target_compile_options(texc_simulator PRIVATE -O2 -ftree-vectorize -ffp-contract=off -fno-math-errno)
include(CheckCXXSourceRuns)
if(NOT CMAKE_CROSSCOMPILING)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"x86-64-v3\"); }" TEXC_HOST_HAS_AVX2)
endif()
if(TEXC_HOST_HAS_AVX2)
  target_compile_options(texc_simulator PRIVATE -march=x86-64-v3)
endif()

# Its own tests call it directly.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulator_tests ${sources})
target_link_libraries(simulator_tests PRIVATE texc_simulator texc_test_support GTest::gtest_main)
find_path(TEXC_CUDA_HEADERS cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
target_compile_definitions(simulator_tests PRIVATE TEXC_CUDA_HEADERS="${TEXC_CUDA_HEADERS}")
if(TEXC_CUDA_HEADERS)
  target_include_directories(simulator_tests SYSTEM PRIVATE ${TEXC_CUDA_HEADERS})
endif()
gtest_discover_tests(simulator_tests DISCOVERY_MODE PRE_TEST PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)
