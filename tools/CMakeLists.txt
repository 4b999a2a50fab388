texc_find_package(CLI11 DEBIAN libcli11-dev)
texc_find_package(nlohmann_json DEBIAN nlohmann-json3-dev)

# What `texc bench` knows of programs and of the machine. The tests use it too.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_library(texc_bench STATIC ${bench_sources})
target_include_directories(texc_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(texc_bench PRIVATE texc_components texc_settings Threads::Threads)
# It reads the compiler's IR, so it lives in the library, under a private symbol version.
target_sources(texc PRIVATE $<TARGET_OBJECTS:texc_bench>)
# These loops measure the hardware, whatever the build type.
set_source_files_properties(bench/limits.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(texc_cli ${cli_sources})
add_executable(texc::command ALIAS texc_cli)
set_target_properties(texc_cli PROPERTIES OUTPUT_NAME texc EXPORT_NAME command)
target_compile_definitions(texc_cli PRIVATE TEXC_VERSION="${PROJECT_VERSION}")
target_include_directories(texc_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# From texc_base come only helpers without state; the library's own definitions go first.
target_link_libraries(texc_cli PRIVATE
  texc texc_base texc_settings CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising these headers takes most of a minute, and their code runs once.
set_source_files_properties(command_line.cpp bench_report.cpp PROPERTIES COMPILE_OPTIONS -O0)
