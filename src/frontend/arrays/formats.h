#pragma once

// What array_files.cpp needs of each format.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontend/array_bytes.h"
#include "frontend/input_file.h"
#include "texc/array_files.h"

namespace texc {

/// Reads a `.npy` file to its end.
Array read_npy(InputFile& file);

/// An archive that is open for reading.
class detail::Archive {
 public:
  virtual ~Archive() = default;
  /// In the order of the format.
  virtual std::vector<std::string> names() const = 0;
  /// Nothing, if it has no such array.
  virtual std::optional<Array> read(const std::string& name) = 0;
};

struct ArchiveFormat {
  std::shared_ptr<detail::Archive> (*open)(const std::string& path);
  /// The bytes of a file with these arrays, which are dense and on the host.
  std::string (*encode)(const std::vector<SavedArray>& arrays);
};

extern const ArchiveFormat npz_format;
extern const ArchiveFormat safetensors_format;

}  // namespace texc
