#include "frontend/onnx/load/registry.h"

#include <algorithm>
#include <limits>

#include "base/diagnostics.h"
#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/table.h"

namespace texc {
namespace onnx_io {
namespace {

Table<OnnxLoader>& loaders() {
  static auto* const table = new Table(loader_families, &OnnxLoader::type);
  return *table;
}

std::string label_of(const Node& node) {
  if (!node.name.empty()) return fmt::format("node \"{}\"", node.name);
  return node.outputs.empty() ? "a node without outputs"
                              : fmt::format("the node that gives \"{}\"", node.outputs.front());
}

[[noreturn]] void fail_unsupported(std::map<std::string, std::vector<std::string>> uses) {
  constexpr std::size_t most_shown = 20;
  std::string message = fmt::format(
      "the model uses {}:", counted(uses.size(), "unsupported operator", "unsupported operators"));
  for (auto& [op, nodes] : uses) {
    if (const std::size_t count = nodes.size(); count > most_shown) {
      nodes.resize(most_shown);
      nodes.back() = fmt::format("{} more", count - most_shown + 1);
    }
    message += fmt::format("\n  {} in {}", op, listed(nodes, "and"));
  }
  throw Error(message, "a host application can add an operator with register_onnx_loader");
}

}  // namespace

std::vector<BoundLoader> loaders_for(const Model& model) {
  if (const auto own = model.opsets.find("");
      own != model.opsets.end() && own->second > newest_opset) {
    throw Error(fmt::format("the model uses opset {}, but this version of texc knows only those up "
                            "to {}",
                            own->second, newest_opset),
                "export it for an older opset");
  }
  std::vector<BoundLoader> found;
  std::map<std::string, std::vector<std::string>> unsupported;
  for (const Node& node : model.nodes) {
    const std::string type = node.domain.empty() ? node.type : node.domain + "." + node.type;
    const auto imported = model.opsets.find(node.domain);
    const auto opset = static_cast<int>(std::clamp<std::int64_t>(
        imported != model.opsets.end() ? imported->second : 0, 0, std::numeric_limits<int>::max()));
    const std::shared_ptr<const OnnxLoader> entry = loaders().find(type);
    found.push_back({entry, opset, loaders().is_original(entry)});
    if (entry != nullptr && opset >= entry->since) continue;
    std::string version = opset > 0 ? fmt::format("opset {}", opset) : "no opset is imported";
    if (entry != nullptr) version += fmt::format("; supported from {} on", entry->since);
    unsupported[fmt::format("{} ({})", type, version)].push_back(label_of(node));
  }
  if (!unsupported.empty()) fail_unsupported(std::move(unsupported));
  return found;
}

}  // namespace onnx_io

void register_onnx_loader(OnnxLoader loader) {
  if (loader.type.empty() || !loader.load) fail("an ONNX loader needs a type and a function");
  onnx_io::loaders().put(std::move(loader));
}

}  // namespace texc
