#include "schedule/print_dot.h"

#include <map>
#include <set>

#include "base/diagnostics.h"
#include "ir/print_expr.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The name of a size may hold any text, which must not end the label or read as one of its
/// escapes.
std::string described(const Buffer& buffer) {
  std::string shape;
  for (const char c : ExprPrinter()(buffer.shape)) {
    if (c == '"' || c == '\\') shape += '\\';
    shape += c;
  }
  return fmt::format("{}: {}[{}]", buffer.name, texc::to_string(buffer.dtype), shape);
}

/// For each nest that remains, the names of those that were inlined into it.
std::map<NestId, std::set<std::string>> inlined_names(const Plan& plain, const Plan& scheduled) {
  const std::set<NestId> remaining(scheduled.order().begin(), scheduled.order().end());
  std::map<NestId, std::set<std::string>> names;
  for (const NestId id : plain.order()) {
    if (remaining.contains(id)) continue;
    for (const NestId reader : plain.readers(id)) {
      names[reader].insert(plain[id].name);
      names[reader].insert(names[id].begin(), names[id].end());
    }
  }
  return names;
}

}  // namespace

std::string to_dot(const Plan& plain, const Plan& scheduled) {
  std::string text = "digraph program {\n  node [shape=box, fontname=\"monospace\"];\n";
  std::vector<BufferPtr> buffers = scheduled.parameters.inputs;
  buffers.insert(buffers.end(), scheduled.parameters.constants.begin(),
                 scheduled.parameters.constants.end());
  for (const BufferPtr& input : buffers) {
    text +=
        fmt::format("  \"{}\" [label=\"{}\", shape=ellipse];\n", input->name, described(*input));
  }

  std::map<NestId, std::set<std::string>> inlined = inlined_names(plain, scheduled);
  std::map<NestId, std::string> boxes;
  for (const NestId id : scheduled.order()) {
    const Nest& nest = scheduled[id];
    std::vector<std::string> lines;
    for (const BufferPtr& result : nest.results) {
      lines.push_back(described(*result));
      if (scheduled.producer(result) == id) buffers.push_back(result);
    }
    if (!inlined[id].empty())
      lines.push_back("with " + join({inlined[id].begin(), inlined[id].end()}, ", "));
    if (nest.level) lines.push_back("at " + scheduled.name_of(*nest.level));
    const NestId root = scheduled.root_of(id);
    boxes[root] += fmt::format("    \"{}\" [label=\"{}\"{}];\n", nest.name, join(lines, "\\n"),
                               nest.is_output() ? ", peripheries=2" : "");
    if (nest.fill())
      text += fmt::format("  \"{}\" -> \"{}\";\n", scheduled[*nest.fill()].name, nest.name);
  }
  for (const auto& [root, nodes] : boxes) {
    text += fmt::format("  subgraph \"cluster_{}\" {{\n    style=rounded;\n{}  }}\n",
                        scheduled[root].name, nodes);
  }
  for (const BufferPtr& buffer : buffers) {
    const std::optional<NestId> producer = scheduled.producer(buffer);
    for (const NestId reader : scheduled.readers(buffer)) {
      text +=
          fmt::format("  \"{}\" -> \"{}\";\n", producer ? scheduled[*producer].name : buffer->name,
                      scheduled[reader].name);
    }
  }
  return text + "}\n";
}

}  // namespace texc::schedule
