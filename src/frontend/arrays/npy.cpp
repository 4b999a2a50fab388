#include "texc/npy.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/arrays/formats.h"
#include "frontend/arrays/npy_header.h"
#include "frontend/output_files.h"

namespace texc {
namespace {

void expect_bytes(const InputFile& file, const View& wanted, std::uint64_t found) {
  const std::size_t needed = bytes_of(wanted).size();
  if (found == needed) return;
  const std::string need = fmt::format("{}[{}] needs {} bytes", to_string(wanted.dtype()),
                                       fmt::join(wanted.shape(), ", "), needed);
  if (found < needed) {
    file.fail(fmt::format("the file is truncated: {}, but only {} follow the header", need, found),
              "save or copy it again");
  }
  // NumPy reads such a file, but its elements may have shifted, or its header be out of date.
  file.fail(fmt::format("the file is too long: {}, but {} follow the header", need, found),
            "save each array to a file of its own, and copy it as binary data, not as text");
}

void swap_byte_order(const Array& array) {
  const std::size_t width = size_of(array.dtype()) / (is_complex(array.dtype()) ? 2 : 1);
  const std::span<char> bytes = bytes_of(array);
  for (std::size_t i = 0; i < bytes.size(); i += width)
    std::ranges::reverse(bytes.subspan(i, width));
}

/// `stored` has the right shape, but its elements lie in column-major order.
Array from_fortran_order(const Array& stored) {
  if (stored.size() == 0) return stored;
  std::vector<std::int64_t> strides;
  std::int64_t stride = 1;
  for (const std::int64_t extent : stored.shape()) {
    strides.push_back(stride);
    stride *= extent;
  }
  return Array::copy_of(View(stored.data(), stored.dtype(), stored.shape(), strides));
}

}  // namespace

Array read_npy(InputFile& file) {
  const NpyHeader header = read_npy_header(file);
  if (header.shape.size() > max_rank) {
    fail("the array has {} dimensions; the limit is {}", header.shape.size(), max_rank);
  }
  // A damaged shape is refused before its memory is asked for.
  const View wanted(static_cast<void*>(nullptr), header.dtype, header.shape);
  if (const std::optional<std::uint64_t> left = file.remaining()) expect_bytes(file, wanted, *left);

  Array array(header.dtype, header.shape);
  const std::span<char> bytes = bytes_of(array);
  expect_bytes(file, wanted, file.read(bytes.data(), bytes.size()));
  if (header.swapped) swap_byte_order(array);
  normalise_bools(array);
  return header.fortran_order ? from_fortran_order(array) : array;
}

Array load_npy(const std::string& path) {
  const SourceScope scope({path});
  InputFile file(path);
  return read_npy(file);
}

void save_npy(const std::string& path, const View& data) { save_npy(std::vector{path}, {data}); }

void save_npy(const std::vector<std::string>& paths, List<View> data) {
  if (paths.size() != data.size()) {
    fail("save_npy is given {} but {}", counted(paths.size(), "path", "paths"),
         counted(data.size(), "array", "arrays"));
  }
  std::vector<std::string> headers;
  headers.reserve(data.size());
  std::vector<Array> copies;
  std::vector<OutputFile> files;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const bool ready = data[i].dense() && data[i].device() == Device::Cpu;
    const std::span<char> bytes =
        ready ? bytes_of(data[i]) : bytes_of(copies.emplace_back(Array::copy_of(data[i])));
    files.push_back(
        {paths[i], {headers.emplace_back(npy_header_for(data[i])), {bytes.data(), bytes.size()}}});
  }
  write_all_or_none(files);
}

}  // namespace texc
