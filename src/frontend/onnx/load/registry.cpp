#include "frontend/onnx/load/registry.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/diagnostics.h"
#include "frontend/known_names.h"
#include "frontend/onnx/format/functions.h"
#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/table.h"

namespace texc {
namespace onnx_io {
namespace {

/// For each unsupported operator, the labels of its nodes.
using Uses = std::map<std::string, std::vector<std::string>>;

Table<OnnxLoader>& loaders() {
  static auto* const table = new Table(loader_families, &OnnxLoader::type);
  return *table;
}

std::string label_of(const Node& node) {
  if (!node.name.empty()) return fmt::format("node \"{}\"", node.name);
  return node.outputs.empty() ? "a node without outputs"
                              : fmt::format("the node that gives \"{}\"", node.outputs.front());
}

[[noreturn]] void fail_unsupported(const Uses& uses) {
  constexpr std::size_t most_shown = 20;
  std::string message = fmt::format(
      "the model uses {}:", counted(uses.size(), "unsupported operator", "unsupported operators"));
  for (const auto& [op, nodes] : uses)
    message += fmt::format("\n  {} in {}", op, listed_briefly(nodes, most_shown));
  const auto could_be_added = [](const auto& use) {
    return use.first.find("out of scope") == std::string::npos;
  };
  throw Error(message, std::ranges::all_of(uses, could_be_added)
                           ? "a host application can add an operator with register_onnx_loader"
                           : "");
}

std::string full_type(const Node& node) {
  return node.domain.empty() ? node.type : node.domain + "." + node.type;
}

/// What kind of operator it is, if texc leaves that kind out.
std::string_view excluded_kind(const Node& node) {
  if (node.domain == "ai.onnx.ml") return "ai.onnx.ml is";
  if (node.domain.ends_with(".training")) return "training is";
  if (!node.domain.empty()) return {};
  if (node.type.starts_with("String") || node.type == "RegexFullMatch") return "strings are";
  return node.type == "ImageDecoder" ? "image files are" : "";
}

void list_unsupported(const Graph& graph, const Opsets& opsets, Uses& uses) {
  for (const Node& node : graph.nodes) {
    for_each_subgraph(node, [&](const Graph& inner) { list_unsupported(inner, opsets, uses); });
    const BoundLoader loader = loader_for(node, opsets);
    if (loader.exists() && loader.opset >= loader.since) continue;
    std::string why =
        loader.opset > 0 ? fmt::format("opset {}", loader.opset) : "no opset is imported";
    if (loader.exists()) {
      why += fmt::format("; supported from {} on", loader.since);
    } else if (const std::string_view kind = excluded_kind(node); !kind.empty()) {
      why = fmt::format("{} out of scope", kind);
    }
    uses[fmt::format("{} ({})", full_type(node), why)].push_back(label_of(node));
  }
}

}  // namespace

BoundLoader loader_for(const Node& node, const Opsets& opsets) {
  const auto imported = opsets.find(node.domain);
  const auto opset = static_cast<int>(std::clamp<std::int64_t>(
      imported != opsets.end() ? imported->second : 0, 0, std::numeric_limits<int>::max()));
  const std::string type = full_type(node);
  if (const std::shared_ptr<const OnnxLoader> entry = loaders().find(type))
    return {entry, opset, loaders().is_original(entry), nullptr, entry->since};
  for (const auto family : structure_families) {
    const std::span<const StructureLoader> members = family();
    if (const auto found = std::ranges::find(members, type, &StructureLoader::type);
        found != members.end())
      return {nullptr, opset, true, found->load, found->since};
  }
  return {nullptr, opset, false};
}

Model with_loaders(Model model) {
  // A host's loader replaces a function too.
  inline_functions(model, [&](const Node& node) {
    const BoundLoader loader = loader_for(node, model.opsets);
    return loader.exists() && !loader.is_builtin;
  });
  if (const auto own = model.opsets.find("");
      own != model.opsets.end() && own->second > newest_opset) {
    throw Error(
        fmt::format("the model uses opset {}, but this version of texc knows only those up to {}",
                    own->second, newest_opset),
        "export it for an older opset");
  }
  Uses unsupported;
  list_unsupported(model.graph, model.opsets, unsupported);
  if (!unsupported.empty()) fail_unsupported(unsupported);
  return model;
}

}  // namespace onnx_io

void register_onnx_loader(OnnxLoader loader) {
  if (loader.type.empty() || !loader.load) fail("an ONNX loader needs a type and a function");
  onnx_io::loaders().put(std::move(loader));
}

}  // namespace texc
