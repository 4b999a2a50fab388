texc_find_package(CLI11 DEBIAN libcli11-dev)
texc_find_package(nlohmann_json DEBIAN nlohmann-json3-dev)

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
set_source_files_properties(command_line.cpp bench_report.cpp tune_command.cpp PROPERTIES COMPILE_OPTIONS -O0)
