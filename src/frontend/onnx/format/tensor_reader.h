#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "frontend/mapped_file.h"
#include "frontend/onnx/format/model.h"
#include "texc/view.h"

namespace texc::onnx_io {

/// Reads the elements of stored tensors. It asks for memory only once the data is seen to exist.
class TensorReader {
 public:
  /// For a model in memory.
  TensorReader() = default;
  /// For the model in `file`, whose external data lies beside `path`.
  TensorReader(const MappedFile& file, std::filesystem::path path)
      : file_(&file), path_(std::move(path)) {}

  /// `name` is for errors.
  Array read(const StoredTensor& tensor, const std::string& name);

 private:
  Array read_external(const StoredTensor& tensor, const View& wanted, const std::string& name);
  std::filesystem::path locate(const std::string& location, const std::string& name) const;

  const MappedFile* file_ = nullptr;
  std::filesystem::path path_;
  /// How many bytes were read from each external file.
  std::map<std::filesystem::path, std::uint64_t> taken_;
};

}  // namespace texc::onnx_io
