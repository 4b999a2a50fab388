#pragma once

// What array_files.cpp needs of each format.

#include <span>
#include <string>
#include <vector>

#include "frontend/input_file.h"
#include "texc/array_files.h"

namespace texc {

inline std::span<char> bytes_of(const View& dense) {
  return {static_cast<char*>(dense.data()), dense.size() * size_of(dense.dtype())};
}

/// Other programs take any byte but 0 for true; kernels rely on 1.
void normalise_bools(const Array& array);

/// Reads a `.npy` file to its end.
Array read_npy(InputFile& file);

struct ArchiveFormat {
  std::vector<std::string> (*names)(const std::string& path);
  Array (*read)(const std::string& path, const std::string& name);
  /// The bytes of a file with these arrays, which are dense and on the host.
  std::string (*encode)(const std::vector<SavedArray>& arrays);
};

extern const ArchiveFormat npz_format;
extern const ArchiveFormat safetensors_format;

}  // namespace texc
