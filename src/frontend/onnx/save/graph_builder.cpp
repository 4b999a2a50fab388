#include "frontend/onnx/save/graph_builder.h"

#include <algorithm>

#include "base/byte_count.h"
#include "base/diagnostics.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/node_order.h"
#include "ir/typing.h"

namespace texc::onnx_io {
namespace {

/// Runtimes from 2024 on read it, and it has all that is saved but RMSNormalization.
constexpr int default_opset = 21;
/// Constants up to this size are shared where they are equal.
constexpr std::size_t max_shared_bytes = 256;

std::string_view bytes_of(const Array& array) {
  return {static_cast<const char*>(array.data()), byte_count(array)};
}

/// Adds `part` to `key` so that no two lists of parts give one key.
void extend(std::string& key, std::string_view part) {
  key += fmt::format("{}:{}", part.size(), part);
}

NodeAttribute converted(const std::string& name, const Attribute& attribute, std::string& key) {
  extend(key, name);
  if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    extend(key, *text);
    return {name, *text};
  }
  if (const auto* dtype = std::get_if<DType>(&attribute.value)) {
    extend(key, to_string(*dtype));
    return {name, element_type_of(*dtype)};
  }
  const auto* list = std::get_if<std::vector<Expr>>(&attribute.value);
  std::vector<std::int64_t> integers;
  std::vector<float> numbers;
  for (const Expr& item : list != nullptr ? *list : std::vector{std::get<Expr>(attribute.value)}) {
    if (!ir::is_const(item) && !ir::is_literal(item)) {
      fail("the attribute {} must be a constant, but is {}", name, to_string(item));
    }
    extend(key, fmt::format("{} {}", to_string(item.dtype()), item->value));
    numbers.push_back(static_cast<float>(ir::number_in(item)));
    if (!is_float(item.dtype())) integers.push_back(item->value);
  }
  if (integers.size() < numbers.size()) {
    return list != nullptr ? NodeAttribute{name, numbers} : NodeAttribute{name, numbers.front()};
  }
  return list != nullptr ? NodeAttribute{name, integers} : NodeAttribute{name, integers.front()};
}

bool has_body(const Node& node) {
  return !node.attributes.empty() &&
         std::holds_alternative<Subgraph>(node.attributes.front().value);
}
Subgraph& body_of(Node& loop) { return std::get<Subgraph>(loop.attributes.front().value); }

}  // namespace

std::string GraphBuilder::claim(const std::string& wanted) {
  const std::string stem = wanted.empty() ? "value" : wanted;
  std::string name = stem;
  while (last_suffix_.contains(name)) name = fmt::format("{}_{}", stem, ++last_suffix_[stem]);
  last_suffix_[name] = 1;
  return name;
}

GraphBuilder::Entry& GraphBuilder::entry(const Tensor& tensor) {
  const auto [found, is_new] = tensors_.try_emplace(ir::key_of(tensor));
  if (is_new) {
    found->second = {tensor.stage(), claim(tensor.name())};
    pending_.push_back(tensor);
  }
  return found->second;
}

std::string GraphBuilder::declare_input(const Tensor& tensor) {
  entry(tensor).defined = true;
  return value(tensor);
}

std::string GraphBuilder::declare_output(const Tensor& tensor) {
  std::string name = value(tensor);
  if (outputs_.insert(name).second) return name;
  nodes_.push_back({"Identity", {name}, {claim(name)}});
  return nodes_.back().outputs.front();
}

std::string GraphBuilder::value(const Tensor& tensor) { return entry(tensor).name; }

std::optional<Tensor> GraphBuilder::next_pending() {
  while (!pending_.empty() && entry(pending_.back()).defined) pending_.pop_back();
  if (pending_.empty()) return std::nullopt;
  stem_ = value(pending_.back());
  return pending_.back();
}

void GraphBuilder::define(const Tensor& tensor, const std::string& value) {
  Entry& named = entry(tensor);
  if (std::exchange(named.defined, true)) return;
  const bool is_constant = constants_.contains(value) && !outputs_.contains(named.name);
  if (unnamed_.erase(value) > 0 || (is_constant && !renamed_.contains(value))) {
    renamed_[value] = named.name;
  } else if (is_constant) {
    renamed_[named.name] = renamed_[value];
  } else {
    nodes_.push_back({"Identity", {value}, {named.name}});
  }
}

Names GraphBuilder::add(std::string_view type, const Names& inputs, const Attributes& attributes,
                        std::size_t outputs) {
  const std::size_t dot = type.rfind('.');
  Node node{.type = std::string(type.substr(dot + 1)), .inputs = inputs};
  if (dot != std::string_view::npos) node.domain = type.substr(0, dot);
  drop_omitted(node.inputs);
  require_opset(node.domain, 1);

  std::string key = fmt::format("{} {} {} ", type, inputs.size(), outputs);
  for (const std::string& input : inputs) extend(key, input);
  for (const auto& [name, attribute] : attributes) {
    if (std::holds_alternative<std::monostate>(attribute.value)) continue;
    node.attributes.push_back(converted(name, attribute, key));
  }
  const auto [found, is_new] = known_.try_emplace(std::move(key));
  if (!is_new) return found->second;

  for (std::size_t i = 0; i < outputs; ++i) {
    unnamed_.insert(node.outputs.emplace_back(claim(stem_ + "_" + node.type)));
  }
  return found->second = nodes_.emplace_back(std::move(node)).outputs;
}

Names GraphBuilder::add_loop(const Names& inputs, Graph body) {
  Node node{.type = "Loop", .inputs = inputs};
  for (std::size_t i = 1; i < body.outputs.size(); ++i)
    node.outputs.push_back(claim(stem_ + "_Loop"));
  node.attributes.push_back({"body", std::make_shared<const Graph>(std::move(body))});
  return nodes_.emplace_back(std::move(node)).outputs;
}

std::string GraphBuilder::constant(const Array& array) {
  Names unshared;
  std::string key(to_string(array.dtype()));
  for (const std::int64_t extent : array.shape()) key += fmt::format(" {}", extent);
  const bool shared = bytes_of(array).size() <= max_shared_bytes;
  Names& names = shared ? known_[key + ";" + std::string(bytes_of(array))] : unshared;
  if (names.empty()) constants_.emplace(names.emplace_back(claim("constant")), array);
  return names.front();
}

std::string GraphBuilder::integers(const std::vector<std::int64_t>& values) {
  const Array array(Int64, {std::ssize(values)});
  std::ranges::copy(values, array.values<std::int64_t>().begin());
  return constant(array);
}

void GraphBuilder::require_opset(const std::string& domain, int version) {
  opsets_[domain] = std::max<std::int64_t>(opsets_[domain], version);
}

const std::string& GraphBuilder::final_name(const std::string& name) const {
  const auto found = renamed_.find(name);
  return found != renamed_.end() ? found->second : name;
}

void GraphBuilder::take_final_names(Node& node) const {
  for (std::string& name : node.inputs) name = final_name(name);
  for (std::string& name : node.outputs) name = final_name(name);
  node.name = node.outputs.front();
  if (!has_body(node)) return;
  Graph body = *body_of(node);
  for (ValueInfo& output : body.outputs) output.name = final_name(output.name);
  body_of(node) = std::make_shared<const Graph>(std::move(body));
}

/// Takes from `earlier` the nodes that depend on the body's inputs.
void GraphBuilder::fill_body(Node& loop, std::vector<Node>& earlier) {
  Graph body = *body_of(loop);
  std::unordered_set<std::string> inside;
  for (const ValueInfo& input : body.inputs) inside.insert(input.name);
  const auto is_inside = [&](const std::string& name) { return inside.contains(name); };
  for (Node& node : std::exchange(earlier, {})) {
    const bool moves = std::ranges::any_of(values_needed_by(node), is_inside);
    if (moves) inside.insert(node.outputs.begin(), node.outputs.end());
    (moves ? body.nodes : earlier).push_back(std::move(node));
  }
  // Each output must come from a node of its own within the body.
  for (ValueInfo& output : body.outputs) {
    body.nodes.push_back({"Identity", {output.name}, {claim(output.name)}});
    output.name = body.nodes.back().outputs.front();
  }
  body_of(loop) = std::make_shared<const Graph>(std::move(body));
}

Model GraphBuilder::finish(std::vector<ValueInfo> inputs, std::vector<ValueInfo> outputs) {
  require_opset("", default_opset);
  Graph graph{std::move(inputs), std::move(outputs)};
  for (Node& node : nodes_) take_final_names(node);
  Names wanted;
  for (const ValueInfo& output : graph.outputs) wanted.push_back(output.name);
  std::unordered_set<std::string> used;
  for (const Node* needed : nodes_behind(wanted, nodes_)) {
    Node node = *needed;
    for (std::string& name : values_needed_by(node)) used.insert(std::move(name));
    if (has_body(node)) fill_body(node, graph.nodes);
    graph.nodes.push_back(std::move(node));
  }
  for (const auto& [name, array] : constants_) {
    if (!used.contains(final_name(name))) continue;
    graph.initializers.push_back({final_name(name),
                                  element_type_of(array.dtype()),
                                  {array.shape().begin(), array.shape().end()},
                                  bytes_of(array)});
  }
  return {opsets_, std::move(graph)};
}

}  // namespace texc::onnx_io
