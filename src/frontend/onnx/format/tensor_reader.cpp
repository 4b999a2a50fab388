#include "frontend/onnx/format/tensor_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/diagnostics.h"
#include "frontend/array_bytes.h"
#include "frontend/file_beside.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/schema.h"
#include "frontend/onnx/format/wire.h"

namespace texc::onnx_io {
namespace {

namespace fs = std::filesystem;

/// Tied weights may share their bytes, but a small model may not multiply a file without end.
constexpr std::uint64_t max_sharing = 16;

View shape_of(const StoredTensor& tensor, const std::string& name) {
  const DType dtype = dtype_for(tensor.element_type, fmt::format("the tensor \"{}\"", name));
  try {
    return {static_cast<void*>(nullptr), dtype, tensor.shape};
  } catch (const Error& error) {
    fail("the shape of the tensor \"{}\" is impossible: {}", name, error.message());
  }
}

void expect_bytes(const View& wanted, std::uint64_t found, const std::string& name) {
  if (found == bytes_of(wanted).size()) return;
  fail(
      "the data of the tensor \"{}\" does not match its shape: {}[{}] needs {} bytes, but it has "
      "{}",
      name, to_string(wanted.dtype()), fmt::join(wanted.shape(), ", "), bytes_of(wanted).size(),
      found);
}

/// Passes on the bytes of the elements in the field that ONNX has for `dtype`, a run at a time.
void each_listed(std::string_view message, DType dtype,
                 const std::function<void(std::string_view)>& take) {
  Field field = tensor_field::int32_data;
  if (dtype == Float32 || dtype == Complex64) field = tensor_field::float_data;
  if (dtype == Float64 || dtype == Complex128) field = tensor_field::double_data;
  if (dtype == UInt32 || dtype == UInt64) field = tensor_field::uint64_data;
  if (dtype == Int64) field = tensor_field::int64_data;
  for (FieldReader fields(message); fields.next();) {
    if (fields.field() != field) continue;
    if (field == tensor_field::float_data || field == tensor_field::double_data) {
      take(fields.fixed(field == tensor_field::float_data ? sizeof(float) : sizeof(double)));
    } else {
      fields.integers([&](std::int64_t value) {
        take({reinterpret_cast<const char*>(&value), size_of(dtype)});
      });
    }
  }
}

Array read_listed(const StoredTensor& tensor, const View& wanted, const std::string& name) {
  std::size_t found = 0;
  each_listed(tensor.message, wanted.dtype(), [&](std::string_view run) { found += run.size(); });
  expect_bytes(wanted, found, name);
  Array array(wanted.dtype(), wanted.shape());
  auto* next = static_cast<char*>(array.data());
  each_listed(tensor.message, wanted.dtype(),
              [&](std::string_view run) { next = std::ranges::copy(run, next).out; });
  return array;
}

Array read_raw(std::string_view raw, const MappedFile* file, const View& wanted,
               const std::string& name) {
  expect_bytes(wanted, raw.size(), name);
  Array array(wanted.dtype(), wanted.shape());
  if (file != nullptr) {
    file->copy(raw, array.data());
  } else {
    std::ranges::copy(raw, static_cast<char*>(array.data()));
  }
  return array;
}

/// The first element of each byte is in its lowest bits.
Array unpacked(const Array& packed, int bits, const View& wanted) {
  Array array(wanted.dtype(), wanted.shape());
  const std::span<const std::uint8_t> bytes = packed.values<std::uint8_t>();
  const std::span elements(static_cast<std::int8_t*>(array.data()), array.size());
  const int sign = wanted.dtype() == Int8 ? 1 << (bits - 1) : 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const int level = (bytes[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
    elements[i] = static_cast<std::int8_t>((level ^ sign) - sign);
  }
  return array;
}

}  // namespace

Array TensorReader::read(const StoredTensor& tensor, const std::string& name) {
  const View whole = shape_of(tensor, name);
  const int bits = narrow_bits_of(tensor.element_type);
  const View wanted =
      bits == 0 ? whole : View(static_cast<void*>(nullptr), UInt8, {(whole.size() * bits + 7) / 8});
  Array array = tensor.external ? read_external(tensor, wanted, name)
                : tensor.raw    ? read_raw(*tensor.raw, file_, wanted, name)
                                : read_listed(tensor, wanted, name);
  normalise_bools(array);
  return bits == 0 ? array : unpacked(array, bits, whole);
}

fs::path TensorReader::locate(const std::string& location, const std::string& name) const {
  const std::string subject =
      fmt::format("the external data of the tensor \"{}\", in \"{}\",", name, location);
  if (file_ == nullptr) {
    throw Error(subject + " cannot be found from a model in memory", "load the model's file");
  }
  return file_beside(path_, location, subject, "model");
}

Array TensorReader::read_external(const StoredTensor& tensor, const View& wanted,
                                  const std::string& name) {
  const auto entry = [&](const char* key, const std::string& fallback) {
    const auto found = tensor.external->find(key);
    return found != tensor.external->end() ? found->second : fallback;
  };
  const auto count = [&](const char* key, std::uint64_t value) {
    const std::string text = entry(key, std::to_string(value));
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem == std::errc() && end == text.data() + text.size()) return value;
    fail("the external data of the tensor \"{}\" has the {} \"{}\"", name, key, text);
  };
  const std::uint64_t offset = count("offset", 0);
  const std::uint64_t length = count("length", bytes_of(wanted).size());
  const std::string location = entry("location", "");

  const fs::path path = locate(location, name);
  const MappedFile file(path);
  const std::uint64_t size = file.bytes().size();
  if (offset > size || length > size - offset) {
    fail(
        "the external data of the tensor \"{}\" is truncated: it is {} bytes from offset {}, but "
        "\"{}\" has {}",
        name, length, offset, location, size);
  }
  taken_[path] += length;
  if (taken_[path] > max_sharing * size) {
    fail("the tensors in \"{}\" overlap more than {} times", location, max_sharing);
  }
  return read_raw(file.bytes().substr(offset, length), &file, wanted, name);
}

}  // namespace texc::onnx_io
