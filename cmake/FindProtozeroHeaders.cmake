# The target texc_protozero: headers that read and write protocol buffers, for ONNX files.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT PROTOZERO_INCLUDE_DIR)
  message(FATAL_ERROR "texc needs the protozero headers. On Debian, install libprotozero-dev; "
    "elsewhere, set PROTOZERO_INCLUDE_DIR to the folder that holds protozero/.")
endif()
add_library(texc_protozero INTERFACE IMPORTED GLOBAL)
target_include_directories(texc_protozero INTERFACE ${PROTOZERO_INCLUDE_DIR})
