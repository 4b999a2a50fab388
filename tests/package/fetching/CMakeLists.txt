# A host project that has texc by FetchContent, from the git URL in TEXC_URL.
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)

include(FetchContent)
# It builds where the checkout does, so that ccache_as_checkout finds the same objects.
FetchContent_Declare(texc GIT_REPOSITORY ${TEXC_URL} GIT_TAG main
  SOURCE_DIR ${TEXC_CLONE} BINARY_DIR ${TEXC_CLONE}/build
  PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build)
FetchContent_MakeAvailable(texc)

add_executable(page_rank ${texc_SOURCE_DIR}/examples/page_rank.cpp)
target_link_libraries(page_rank PRIVATE texc::texc)
