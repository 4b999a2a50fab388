# TEXC_SANITIZE, which needs Clang. The presets asan and tsan set it.
set(TEXC_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer) or thread")

set(sanitizers "")
if(TEXC_SANITIZE STREQUAL "address")
  # The check of a function's type reads the bytes before it, which generated code does not have.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(TEXC_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(TEXC_SANITIZE)
  message(FATAL_ERROR "TEXC_SANITIZE must be address or thread, not ${TEXC_SANITIZE}")
endif()
add_compile_options(${sanitizers})
add_link_options(${sanitizers})
