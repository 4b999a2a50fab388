#include "frontend/onnx/load/graph_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/characters.h"
#include "base/diagnostics.h"
#include "frontend/known_names.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/shape_limits.h"

namespace texc::onnx_io {
namespace {

/// Converters write such text as "?", "*", "-1" or "None" for every extent that they do not know.
/// It does not mean that those are one size.
bool means_unknown(std::string_view name) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "any", "dynamic", "nan", "nil", "none", "null", "undefined", "unk", "unknown"});
  std::string word;  // In lower case, and without ASCII's spaces and punctuation.
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z') word += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || is_digit(c) || static_cast<unsigned char>(c) > 0x7F) word += c;
  }
  return std::ranges::count(words, word) > 0 ||
         (name.starts_with('-') && std::ranges::all_of(word, is_digit));
}

const std::string* size_name_in(const ValueInfo::Extent& extent) {
  const auto* name = std::get_if<std::string>(&extent);
  return name != nullptr && !means_unknown(*name) ? name : nullptr;
}

}  // namespace

GraphInputs::GraphInputs(const Model& model, const OnnxOptions& options) : options_(options) {
  std::set<std::string_view> defaults;
  for (const StoredTensor& tensor : model.graph.initializers) defaults.insert(tensor.name);
  for (const SparseTensor& tensor : model.graph.sparse_initializers)
    defaults.insert(tensor.values.name);

  std::vector<std::string> names;
  for (const ValueInfo& input : model.graph.inputs) {
    names.push_back(input.name);
    for (const ValueInfo::Extent& extent : input.shape.value_or(std::vector<ValueInfo::Extent>())) {
      if (const std::string* name = size_name_in(extent)) declared_sizes_.insert(*name);
    }
  }
  for (const auto& [name, argument] : options.arguments) {
    if (name != random_seed_input) expect_known(name, names, "input");
  }

  for (const ValueInfo& input : model.graph.inputs) {
    if (!defaults.contains(input.name)) placeholders_.push_back(declare(input));
  }
  names.clear();
  for (const auto& [name, size] : sizes_) names.push_back(name);
  for (const auto& [name, value] : options.sizes) expect_known(name, names, "size");
}

Tensor GraphInputs::declare(const ValueInfo& input) {
  const std::string subject = fmt::format("the input \"{}\"", input.name);
  if (!input.is_tensor) fail("{} is not a tensor", subject);
  const DType dtype = dtype_for(input.element_type, subject);

  const auto argument = options_.arguments.find(input.name);
  std::optional<std::span<const std::int64_t>> given;
  if (argument != options_.arguments.end()) given = argument->second.shape();
  if (!input.shape && !given) {
    throw Error(subject + " has no shape", "give it an array, with --in or OnnxOptions::arguments");
  }
  const auto extents = input.shape ? *input.shape : std::vector<ValueInfo::Extent>(given->size());
  if (extents.size() > max_rank) {
    fail("{} has {} dimensions; the limit is {}", subject, extents.size(), max_rank);
  }
  // The call reports an argument that does not fit.
  if (given && given->size() != extents.size()) given.reset();

  Shape shape;
  for (std::size_t d = 0; d < extents.size(); ++d) {
    if (const auto* extent = std::get_if<std::int64_t>(&extents[d]); extent && *extent >= 0) {
      shape.emplace_back(*extent);
      continue;
    }
    const std::string* declared = size_name_in(extents[d]);
    std::string name = declared != nullptr ? *declared : fmt::format("{}_dim{}", input.name, d);
    while (declared == nullptr && declared_sizes_.contains(name)) name += '_';
    shape.push_back(size_for(name, given ? std::optional((*given)[d]) : std::nullopt));
  }
  Tensor tensor = placeholder(shape, dtype, input.name);
  expect_workable(tensor);
  return tensor;
}

Expr GraphInputs::size_for(const std::string& name, std::optional<std::int64_t> given) {
  if (const auto fixed = options_.sizes.find(name); fixed != options_.sizes.end()) {
    given = fixed->second;
  }
  Expr& size = sizes_[name];
  if (!size.defined()) size = given && !options_.dynamic ? Expr(*given) : var(name);
  return size;
}

bool GraphInputs::has_argument_for(const Tensor& input) const {
  return options_.arguments.contains(input.name()) &&
         std::ranges::any_of(placeholders_, [&](const Tensor& own) { return own.same_as(input); });
}

std::optional<Array> GraphInputs::argument_for(const Tensor& like) const {
  const auto found = options_.arguments.find(like.name());
  if (found == options_.arguments.end()) return std::nullopt;
  const View& argument = found->second;
  const auto agree = [](const Expr& wanted, std::int64_t extent) {
    return to_integer(wanted).value_or(extent) == extent;
  };
  if (argument.dtype() != like.dtype() ||
      !std::ranges::equal(like.shape(), argument.shape(), agree)) {
    std::vector<std::string> extents;
    for (const Expr& extent : like.shape()) extents.push_back(to_string(extent));
    fail("the input \"{}\" is {}[{}], but its array is {}[{}]", like.name(),
         to_string(like.dtype()), join(extents, ", "), to_string(argument.dtype()),
         fmt::join(argument.shape(), ", "));
  }
  return Array::copy_of(argument);
}

}  // namespace texc::onnx_io
