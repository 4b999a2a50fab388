#include "texc/array_files.h"

#include <deque>
#include <map>
#include <set>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "frontend/arrays/formats.h"
#include "frontend/arrays/npy_header.h"
#include "frontend/file_kinds.h"
#include "frontend/known_names.h"
#include "frontend/onnx/format/tensor_reader.h"
#include "frontend/output_files.h"
#include "texc/npy.h"

namespace texc {
namespace {

const ArchiveFormat* archive_format(const std::string& path) {
  return has_ending(path, ".npz")           ? &npz_format
         : has_ending(path, ".safetensors") ? &safetensors_format
                                            : nullptr;
}

Array load_onnx_tensor(const std::string& path) {
  const MappedFile file(path);
  const onnx_io::StoredTensor tensor = onnx_io::decode_tensor(file.bytes());
  return onnx_io::TensorReader(file, path).read(tensor, tensor.name);
}

Array load_member(detail::Archive& archive, const std::string& name) {
  if (const std::optional<Array> array = archive.read(name)) return *array;
  const std::vector<std::string> names = archive.names();
  if (names.size() == 1) return archive.read(names.front()).value();
  std::string note = suggestion(name, names);
  constexpr std::size_t most_listed = 8;
  if (note.empty())
    note = "it has " + (names.empty() ? "none" : listed_briefly(names, most_listed));
  throw Error(fmt::format("the file has no array called \"{}\"", name), note);
}

}  // namespace

bool is_archive(const std::string& path) { return archive_format(path) != nullptr; }

std::vector<std::string> array_names(const std::string& path) {
  return reporting_memory([&] {
    const SourceScope scope({path});
    if (!is_archive(path)) fail("only a .npz or a .safetensors file has names for its arrays");
    return archive_format(path)->open(path)->names();
  });
}

Array ArrayLoader::load(const std::string& path, const std::string& name) {
  return reporting_memory([&] {
    const SourceScope scope({path});
    if (!is_archive(path)) return has_ending(path, ".pb") ? load_onnx_tensor(path) : load_npy(path);
    if (path != path_) {
      archive_ = archive_format(path)->open(path);
      path_ = path;
    }
    return load_member(*archive_, name);
  });
}

Array load_array(const std::string& path, const std::string& name) {
  return ArrayLoader().load(path, name);
}

void save_arrays(const std::vector<SavedArray>& arrays) {
  reporting_memory([&] {
    std::vector<Array> copies;
    std::deque<std::string> encodings;
    std::vector<OutputFile> files;
    std::map<std::string, std::vector<SavedArray>> archives;
    std::set<std::pair<std::string, std::string>> places;
    for (SavedArray array : arrays) {
      const SourceScope scope({array.path});
      if (has_ending(array.path, ".pb")) fail("texc reads .pb tensors, but does not write them");
      if (!array.data.dense() || array.data.device() != Device::Cpu)
        array.data = copies.emplace_back(Array::copy_of(array.data));
      if (!is_archive(array.path)) {
        const std::span<char> bytes = bytes_of(array.data);
        files.push_back(
            {array.path,
             {encodings.emplace_back(npy_header_for(array.data)), {bytes.data(), bytes.size()}}});
        continue;
      }
      if (!places.emplace(array.path, array.name).second)
        fail("two arrays are called {}", array.name);
      archives[array.path].push_back(array);
    }
    for (const auto& [path, members] : archives) {
      const SourceScope scope({path});
      files.push_back({path, {encodings.emplace_back(archive_format(path)->encode(members))}});
    }
    write_all_or_none(files);
  });
}

}  // namespace texc
