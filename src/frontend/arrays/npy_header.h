#pragma once

// The start of a `.npy` file: a magic string, a version, and a Python dictionary in text.

#include <cstdint>
#include <string>
#include <vector>

#include "frontend/input_file.h"
#include "texc/view.h"

namespace texc {

struct NpyHeader {
  DType dtype = Float32;
  bool swapped = false;  ///< Whether the byte order differs from this machine's.
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Leaves `file` at the first element.
NpyHeader read_npy_header(InputFile& file);

/// The header for a dense copy of `data`.
std::string npy_header_for(const View& data);

}  // namespace texc
