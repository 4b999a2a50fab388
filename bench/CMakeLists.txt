find_package(CLI11 REQUIRED)

add_executable(texc_accuracy accuracy.cpp ${PROJECT_SOURCE_DIR}/tests/maths/reference.cpp)
target_include_directories(texc_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(texc_accuracy PRIVATE texc_components texc_settings CLI11::CLI11)

add_subdirectory(gpu)

add_executable(texc_overheads overheads.cpp)
target_compile_definitions(texc_overheads PRIVATE TEXC_WORKLOADS="${CMAKE_CURRENT_SOURCE_DIR}/workloads")
target_link_libraries(texc_overheads PRIVATE texc texc_settings)
