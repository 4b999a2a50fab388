#pragma once

// Arrays in files, whose format follows from the ending of the name. An *archive*, which is a
// `.npz` or a `.safetensors` file, holds several arrays by name. A `.pb` file holds one ONNX
// tensor, and can only be read. Any other file is in the `.npy` format.

#include <memory>
#include <string>
#include <vector>

#include "texc/view.h"

namespace texc {

/// Whether the name is that of an archive.
bool is_archive(const std::string& path);
/// The names of the arrays in an archive.
std::vector<std::string> array_names(const std::string& path);

/// The array of that name in an archive, or else the only one in the file.
Array load_array(const std::string& path, const std::string& name = {});

namespace detail {
class Archive;
}  // namespace detail

/// For loading many arrays. It keeps the latest archive open, with its list of names.
class ArrayLoader {
 public:
  /// As `load_array`.
  Array load(const std::string& path, const std::string& name = {});

 private:
  std::string path_;
  std::shared_ptr<detail::Archive> archive_;
};

/// An array and its place. Only an archive keeps the name.
struct SavedArray {
  std::string path;  ///< Arrays with one path share an archive.
  std::string name;  ///< What the archive calls it.
  View data;         ///< Of any layout, on any device.
};

/// Writes the files. None is replaced until all are written.
void save_arrays(const std::vector<SavedArray>& arrays);

}  // namespace texc
