# Programs that use texc, as a project of their own:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=WHERE_TEXC_IS_INSTALLED
#   cmake --build build-examples && ctest --test-dir build-examples --verbose
cmake_minimum_required(VERSION 3.25)
project(texc_examples LANGUAGES C CXX)

if(NOT TARGET texc::texc)
  find_package(texc 0.1 REQUIRED)
endif()

set(examples fit_curve heat_plate k_means page_rank)
foreach(example IN LISTS examples)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE texc::texc)
endforeach()

# This one is plain C. Its kernel is compiled now, and it needs no texc to run.
add_custom_command(OUTPUT softmax.o softmax.h
  COMMAND texc::command build ${CMAKE_CURRENT_SOURCE_DIR}/softmax.te -o softmax.o
  DEPENDS softmax.te
  VERBATIM)
add_executable(probabilities probabilities.c softmax.o softmax.h)
target_include_directories(probabilities PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(probabilities PRIVATE m)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  # Each checks its own answer.
  foreach(example IN LISTS examples ITEMS probabilities)
    add_test(NAME ${example} COMMAND ${example})
  endforeach()
endif()
