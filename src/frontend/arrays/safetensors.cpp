// The safetensors format: the length of a header in eight bytes, the header in JSON, and the
// elements.

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "frontend/arrays/formats.h"
#include "frontend/mapped_file.h"

namespace texc {
namespace {

using nlohmann::json;
using Length = std::uint64_t;

/// The format's own limit.
constexpr Length max_header_bytes = 100'000'000;
/// A parsed value takes some 80 bytes, and an array has about ten.
constexpr std::ptrdiff_t max_header_values = 2'000'000;
constexpr const char* metadata_key = "__metadata__";

struct TypeName {
  std::string_view name;
  DType dtype;
};

constexpr auto type_names = std::to_array<TypeName>({{"BOOL", Bool},
                                                     {"U8", UInt8},
                                                     {"I8", Int8},
                                                     {"U16", UInt16},
                                                     {"I16", Int16},
                                                     {"U32", UInt32},
                                                     {"I32", Int32},
                                                     {"U64", UInt64},
                                                     {"I64", Int64},
                                                     {"F16", Float16},
                                                     {"BF16", BFloat16},
                                                     {"F32", Float32},
                                                     {"F64", Float64},
                                                     {"C64", Complex64}});

[[noreturn]] void fail_damaged(std::string_view why) {
  fail("this is not a .safetensors file, or it is damaged: {}", why);
}

/// Leaves the elements in `bytes`.
json take_header(std::string_view& bytes) {
  Length length = 0;
  if (bytes.size() < sizeof length) fail_damaged("it has no header");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > std::min<Length>(bytes.size(), max_header_bytes))
    fail_damaged(fmt::format("its header claims {} bytes", length));
  const std::string_view text = bytes.substr(0, length);
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (std::ranges::count_if(text, starts_value) > max_header_values)
    fail("its header has more than {} values, which is the limit", max_header_values);
  json header = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) fail_damaged("its header is no JSON object");
  header.erase(metadata_key);
  bytes.remove_prefix(length);
  return header;
}

std::vector<std::int64_t> counts_in(const json& entry, const char* key, const std::string& name) {
  const auto is_count = [](const json& item) {
    return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_count))
    fail_damaged(fmt::format("the array {} has no valid {}", name, key));
  return *list;
}

class Safetensors final : public detail::Archive {
 public:
  explicit Safetensors(const std::string& path)
      : file_(path), bytes_(file_.bytes()), header_(take_header(bytes_)) {}

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    for (const auto& entry : header_.items()) all.push_back(entry.key());
    return all;
  }
  std::optional<Array> read(const std::string& name) override;

 private:
  MappedFile file_;
  std::string_view bytes_;  ///< Of all the elements.
  json header_;
};

std::optional<Array> Safetensors::read(const std::string& name) {
  const auto entry = header_.find(name);
  if (entry == header_.end()) return std::nullopt;
  if (!entry->contains("dtype") || !entry->at("dtype").is_string())
    fail_damaged(fmt::format("the array {} has no type", name));
  const auto& type = entry->at("dtype").get_ref<const std::string&>();
  const auto* const known = std::ranges::find(type_names, type, &TypeName::name);
  if (known == type_names.end()) fail("the array {} has the type {}, which texc lacks", name, type);
  const std::vector<std::int64_t> shape = counts_in(*entry, "shape", name);
  if (shape.size() > max_rank)
    fail("the array {} has {} dimensions; the limit is {}", name, shape.size(), max_rank);

  const std::vector<std::int64_t> offsets = counts_in(*entry, "data_offsets", name);
  const auto size = static_cast<std::int64_t>(
      bytes_of(View(static_cast<void*>(nullptr), known->dtype, shape)).size());
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size)
    fail_damaged(fmt::format("the offsets of the array {} do not fit its shape", name));
  if (offsets[1] > std::ssize(bytes_))
    throw Error(fmt::format("the file is truncated within the array {}", name),
                "save or copy it again");
  Array array(known->dtype, shape);
  file_.copy(bytes_.substr(offsets[0], size), array.data());
  normalise_bools(array);
  return array;
}

std::shared_ptr<detail::Archive> open(const std::string& path) {
  return std::make_shared<Safetensors>(path);
}

std::string encode(const std::vector<SavedArray>& arrays) {
  // With the widest types first, each array is aligned.
  std::vector<SavedArray> in_order = arrays;
  std::ranges::stable_sort(in_order, std::greater(),
                           [](const SavedArray& array) { return size_of(array.data.dtype()); });
  json header = json::object();
  std::size_t end = 0;
  for (const auto& [path, name, data] : in_order) {
    const auto* const known = std::ranges::find(type_names, data.dtype(), &TypeName::dtype);
    if (known == type_names.end())
      fail("a .safetensors file cannot hold {}, which is {}", name, to_string(data.dtype()));
    if (name == metadata_key) fail("a .safetensors file cannot hold the name {}", name);
    const std::size_t start = std::exchange(end, end + bytes_of(data).size());
    header[name] = {{"dtype", known->name},
                    {"shape", std::vector(data.shape().begin(), data.shape().end())},
                    {"data_offsets", {start, end}}};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const json::type_error&) {
    fail("a .safetensors file can hold only names in UTF-8");
  }
  text.append(-text.size() % sizeof(Length), ' ');
  const Length length = text.size();
  std::string bytes(sizeof length, '\0');
  std::memcpy(bytes.data(), &length, sizeof length);
  bytes.reserve(sizeof length + length + end);
  bytes += text;
  for (const SavedArray& array : in_order)
    bytes.append(bytes_of(array.data).data(), bytes_of(array.data).size());
  return bytes;
}

}  // namespace

const ArchiveFormat safetensors_format{open, encode};

}  // namespace texc
