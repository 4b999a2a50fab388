#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"
#include "texc/kernel.h"

namespace texc::standalone {

struct Built {
  std::string name;  ///< Of the C function.
  std::string header;
  /// The function, the kernel, its constants and the runtime. It needs only the C library.
  std::string object;
  /// The system that it is for, such as "aarch64-linux-gnu"; empty for this one.
  std::string other_triple;
};

Built build_object(ir::Graph graph, std::string_view name, const BuildOptions& options);

}  // namespace texc::standalone
