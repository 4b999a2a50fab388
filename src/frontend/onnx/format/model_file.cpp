#include "frontend/onnx/format/model_file.h"

#include <filesystem>

#include "frontend/output_files.h"

namespace texc::onnx_io {
namespace {

/// Smaller tensors stay in the model, since tools that infer shapes need to see them.
constexpr std::size_t least_external_bytes = 1024;
/// ONNX asks for this, so that a reader can map each tensor.
constexpr std::size_t page = 4096;

OutputFile move_weights_out(Model& model, const std::string& path) {
  static const std::string zeros(page, '\0');
  OutputFile file{path, {}};
  std::size_t offset = 0;
  for (StoredTensor& tensor : model.graph.initializers) {
    if (!tensor.raw || tensor.raw->size() < least_external_bytes) continue;
    const std::string_view gap = std::string_view(zeros).substr(0, (page - offset % page) % page);
    file.pieces.insert(file.pieces.end(), {gap, *tensor.raw});
    tensor.external = {{"location", std::filesystem::path(path).filename()},
                       {"offset", std::to_string(offset + gap.size())},
                       {"length", std::to_string(tensor.raw->size())}};
    offset += gap.size() + tensor.raw->size();
    tensor.raw.reset();
  }
  return file;
}

}  // namespace

void write_model(const std::string& path, Model model, std::size_t limit) {
  std::vector<OutputFile> files;
  Encoding encoding = encode_model(model);
  if (encoding.size() > limit) {
    files.push_back(move_weights_out(model, path + ".data"));
    encoding = encode_model(model);
  }
  files.push_back({path, encoding.pieces()});
  write_all_or_none(files);
}

}  // namespace texc::onnx_io
