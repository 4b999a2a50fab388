// Sequences and optional values within a model. They exist only as it loads: a sequence is a list
// of tensors whose length is known.

#include <array>

#include "frontend/onnx/load/body.h"
#include "frontend/onnx/load/node_reading.h"

namespace texc::onnx_io {
namespace {

constexpr std::int64_t max_items = 4096;

const GraphValue& value_at(const OnnxNode& node, std::size_t input) {
  static const GraphValue absent;
  return input < node.input_count() ? node.reading().values[input] : absent;
}

const Sequence& sequence_at(const OnnxNode& node, std::size_t input) {
  const auto* sequence = std::get_if<Sequence>(&value_at(node, input));
  if (sequence == nullptr) fail("its input {} must be a sequence", input);
  return *sequence;
}

/// A position among `count`, from the input if there is one, and else the last.
std::ptrdiff_t position_at(const OnnxNode& node, std::size_t input, std::int64_t count) {
  const std::int64_t given =
      node.has_input(input) ? constants_in({only_size(node, input)}, "a position in a sequence")[0]
                            : count - 1;
  const std::int64_t position = given < 0 ? given + std::ssize(sequence_at(node, 0)) : given;
  if (position < 0 || position >= count)
    fail("the position {} is outside a sequence of {}", given, sequence_at(node, 0).size());
  return position;
}

GraphValues one_tensor(const Tensor& tensor) { return {TensorValue{tensor}}; }

GraphValues load_identity(const OnnxNode& node) {
  if (node.input_count() != 1) fail("it needs one input");
  return node.reading().values;
}

GraphValues load_empty(const OnnxNode& node) {
  ignore_attribute(node, "dtype");
  return {Sequence()};
}

GraphValues load_construct(const OnnxNode& node) {
  Sequence items;
  for (const GraphValue& value : node.reading().values)
    items.push_back(tensor_in(value, "an item"));
  return {items};
}

GraphValues load_insert(const OnnxNode& node) {
  Sequence items = sequence_at(node, 0);
  if (std::ssize(items) == max_items) fail("a sequence has more than {} items", max_items);
  items.insert(items.begin() + position_at(node, 2, std::ssize(items) + 1),
               tensor_in(value_at(node, 1), "an item"));
  return {items};
}

GraphValues load_erase(const OnnxNode& node) {
  Sequence items = sequence_at(node, 0);
  items.erase(items.begin() + position_at(node, 1, std::ssize(items)));
  return {items};
}

Tensor joined_items(const OnnxNode& node, std::int64_t axis, bool is_new) {
  Tensors parts;
  for (const TensorValue& item : sequence_at(node, 0))
    parts.push_back(is_new ? node.apply("unsqueeze", {item.declared}, {{"axis", axis}})
                           : item.declared);
  return node.apply("concat", parts, {{"axis", axis}});
}

/// A position from data needs items of one shape.
GraphValues load_at(const OnnxNode& node) {
  const Sequence& items = sequence_at(node, 0);
  if (ir::is_const(only_element(node, 1))) return {items[position_at(node, 1, std::ssize(items))]};
  return one_tensor(node.apply("gather", {joined_items(node, 0, true), scalar_input(node, 1)},
                               {{"from_end", true}}));
}

GraphValues load_length(const OnnxNode& node) {
  return one_tensor(filled(node, {}, sequence_at(node, 0).size(), Int64));
}

GraphValues load_concat(const OnnxNode& node) {
  return one_tensor(joined_items(node, node.integer("axis"), node.integer("new_axis", 0) != 0));
}

GraphValues load_split(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const int d = ops::dimension(node.integer("axis", 0), x.rank());
  const bool drops = node.integer("keepdims", 1) == 0 && !node.has_input(1);
  Shape sizes = node.has_input(1) ? node.sizes(1) : Shape{1};
  if (!node.has_input(1) || node.input(1).rank() == 0) {
    const Integers known = constants_in({x.shape()[d], sizes[0]}, "the length of a sequence");
    if (known[1] < 1 || known[0] / known[1] > max_items)
      fail("it cannot make parts of {} of an extent of {}", known[1], known[0]);
    sizes.assign(known[0] / known[1], known[1]);
    if (known[0] % known[1] != 0) sizes.emplace_back(known[0] % known[1]);
  }
  Sequence items;
  for (const Tensor& part : sizes.empty()
                                ? Tensors()
                                : apply_all(node, "split", {x}, {{"sizes", sizes}, {"axis", d}}, 1))
    items.push_back({drops ? slice_at(node, part, d, 0) : part});
  return {items};
}

GraphValues load_map(const OnnxNode& node) {
  const Graph& body = node.reading().subgraph("body");
  const std::size_t length = sequence_at(node, 0).size();
  GraphValues results(body.outputs.size(), Sequence());
  for (std::size_t item = 0; item < length; ++item) {
    GraphValues arguments = node.reading().values;
    for (GraphValue& argument : arguments) {
      const auto* items = std::get_if<Sequence>(&argument);
      if (items != nullptr && items->size() != length)
        fail("it has sequences of {} and of {} items", length, items->size());
      if (items != nullptr) argument = TensorValue((*items)[item]);
    }
    const GraphValues each =
        node.reading().graph.call_in_step(body, arguments, filled(node, {}, item, Int64));
    for (std::size_t i = 0; i < each.size(); ++i)
      std::get<Sequence>(results[i]).push_back(tensor_in(each[i], "an item"));
  }
  return results;
}

GraphValues load_optional(const OnnxNode& node) {
  ignore_attribute(node, "type");
  return {value_at(node, 0)};
}

GraphValues load_has_element(const OnnxNode& node) {
  return one_tensor(
      filled(node, {}, std::holds_alternative<Absent>(value_at(node, 0)) ? 0 : 1, Bool));
}

GraphValues load_get_element(const OnnxNode& node) {
  if (std::holds_alternative<Absent>(value_at(node, 0))) fail("its input is empty");
  return {value_at(node, 0)};
}

}  // namespace

std::span<const StructureLoader> sequence_loaders() {
  static constexpr auto loaders = std::to_array<StructureLoader>({
      {"ConcatFromSequence", 11, load_concat},
      {"Identity", 1, load_identity},
      {"Optional", 15, load_optional},
      {"OptionalGetElement", 15, load_get_element},
      {"OptionalHasElement", 15, load_has_element},
      {"SequenceAt", 11, load_at},
      {"SequenceConstruct", 11, load_construct},
      {"SequenceEmpty", 11, load_empty},
      {"SequenceErase", 11, load_erase},
      {"SequenceInsert", 11, load_insert},
      {"SequenceLength", 11, load_length},
      {"SequenceMap", 17, load_map},
      {"SplitToSequence", 11, load_split},
  });
  return loaders;
}

}  // namespace texc::onnx_io
