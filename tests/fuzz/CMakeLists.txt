# The differential fuzzer: texc_fuzz for long runs, and fuzz_tests for the quick one.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "(main|_test)\\.cpp$")
add_library(texc_fuzzer STATIC ${sources})
target_link_libraries(texc_fuzzer PUBLIC texc_test_support)
# These run once for each element.
set_source_files_properties(draw/data.cpp judge/allowed_results.cpp judge/allowed_sum.cpp
  judge/allowed_total.cpp judge/allowed_value.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(texc_fuzz main.cpp)
target_link_libraries(texc_fuzz PRIVATE texc_fuzzer)
add_dependencies(texc_fuzz texc_simulator)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(fuzz_tests ${sources})
target_link_libraries(fuzz_tests PRIVATE texc_fuzzer GTest::gtest_main)
add_dependencies(fuzz_tests texc_simulator)
gtest_discover_tests(fuzz_tests DISCOVERY_MODE PRE_TEST PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)
