find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What `texc bench` knows of programs and of the machine. The tests use it too.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_library(texc_bench STATIC ${bench_sources})
target_include_directories(texc_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(texc_bench PRIVATE texc texc_settings Threads::Threads)
# These loops measure the hardware, whatever the build type.
set_source_files_properties(bench/limits.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(texc_cli ${cli_sources})
set_target_properties(texc_cli PROPERTIES OUTPUT_NAME texc)
target_compile_definitions(texc_cli PRIVATE TEXC_VERSION="${PROJECT_VERSION}")
target_link_libraries(texc_cli PRIVATE
  texc_bench texc texc_settings CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising these headers takes most of a minute, and their code runs once.
set_source_files_properties(command_line.cpp bench_report.cpp PROPERTIES COMPILE_OPTIONS -O0)
