texc_find_package(GTest DEBIAN libgtest-dev)
include(GoogleTest)

# What all tests share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(texc_test_support STATIC ${support_sources})
target_include_directories(texc_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(texc_test_support PUBLIC TEXC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests' own code would take longer than it saves.
target_compile_options(texc_test_support PUBLIC -O0)
target_link_libraries(texc_test_support PUBLIC texc_components texc_settings GTest::gtest)
target_sources(texc_test_support INTERFACE support/no_cache.cpp)

add_subdirectory(simulator)
add_subdirectory(fuzz)

# Each other folder of tests is a program of its own.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders simulator fuzz)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "readers/fuzzer.cpp$")
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE texc_test_support GTest::gtest_main)
  add_dependencies(${folder}_tests texc_simulator)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)
endforeach()

# The runtime allocates in another way on a device that has no memory pools.
add_test(NAME CudaRuntime.WithoutPools COMMAND cuda_runtime_tests)
set_tests_properties(CudaRuntime.WithoutPools PROPERTIES ENVIRONMENT TEXC_SIM_POOLS=off
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)

# test_on_gpu(NAME PROGRAM FILTER [SETTINGS...]) runs tests again, with their kernels on the simulator.
function(test_on_gpu name program filter)
  add_test(NAME OnGpu.${name} COMMAND ${program} --gtest_filter=${filter})
  # The costs make CTest start these first, as they are the longest.
  set_tests_properties(OnGpu.${name} PROPERTIES SKIP_RETURN_CODE 77 COST 100
    ENVIRONMENT "TEXC_TEST_TARGET=cuda;${ARGN}"
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)
endfunction()
test_on_gpu(Cases cases_tests *.Plain*:*.Automatic*)
test_on_gpu(Operators ops_tests *)
test_on_gpu(Gradients gradient_tests *)
test_on_gpu(Recurrences steps_tests *Recurrences.*Interpreter*:*Recurrences.*Large*)
test_on_gpu(Numerics numerics_tests *)
test_on_gpu(GridsPastTheLimit cuda_tests *.GridsOfManyBlocks TEXC_SIM_MAX_GRID=2)

# test_for_cpu(NAME CPU) runs the cases again, with code for that CPU. ./dev test-cpus runs all tests.
function(test_for_cpu name cpu)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${cpu}\"); }" TEXC_HOST_RUNS_${name})
  if(TEXC_HOST_RUNS_${name})
    add_test(NAME For${name}.Cases COMMAND cases_tests --gtest_filter=*.Automatic*)
    set_tests_properties(For${name}.Cases PROPERTIES ENVIRONMENT TEXC_CPU=${cpu})
  endif()
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  test_for_cpu(Sse2 x86-64)
  test_for_cpu(Avx2 x86-64-v3)
  test_for_cpu(Avx512 x86-64-v4)
endif()

# The readers under libFuzzer, for ./dev fuzz-readers. Other builds only tell clang-tidy of it.
file(GLOB sources CONFIGURE_DEPENDS readers/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test.cpp$")
add_executable(texc_fuzz_readers EXCLUDE_FROM_ALL ${sources})
target_link_libraries(texc_fuzz_readers PRIVATE texc_test_support texc_protozero)
target_link_options(texc_fuzz_readers PRIVATE -fsanitize=fuzzer)

# The tests of the command line run the real program.
find_package(nlohmann_json REQUIRED)
add_dependencies(tools_tests texc_cli)
target_link_libraries(tools_tests PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(tools_tests PRIVATE TEXC_PROGRAM="$<TARGET_FILE:texc_cli>")

# The runner of ONNX's operator tests, for ./dev conformance.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_executable(texc_conformance ${conformance_sources})
target_link_libraries(texc_conformance PRIVATE texc_test_support)
