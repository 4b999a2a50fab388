#pragma once

// NumPy's file format. It has no bfloat16, so that type is stored as the ml_dtypes package stores
// it: as opaque two-byte elements, '<V2'.

#include <string>
#include <vector>

#include "texc/view.h"

namespace texc {

/// The array in a `.npy` file of any version, byte order and layout.
Array load_npy(const std::string& path);

/// Writes a `.npy` file. If that fails, no file is left, or the one at `path` stays as it was.
void save_npy(const std::string& path, const View& data);
/// The same for several files: none is replaced until all are written.
void save_npy(const std::vector<std::string>& paths, List<View> data);

}  // namespace texc
