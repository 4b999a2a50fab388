#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/statement.h"

namespace texc::schedule {

/// A program in which each nest that is computed whole, with all that is computed inside it, is a
/// function: a *layer*. Layers are compiled apart, and nests that differ only in their names and in
/// which buffers they use share one.
struct Layers {
  /// It only checks sizes, allocates, frees and calls.
  ir::Function entry;
  /// A layer's inputs are the buffers that it only reads, and its outputs those that it writes. A
  /// call lists them in that order.
  std::vector<ir::Function> functions;
};

/// The calls of layers are numbered from here, past those of extern stages.
inline constexpr int first_layer = 1 << 30;

/// The layer that `call` runs, unless it runs an extern stage.
inline std::optional<std::size_t> layer_of(const ir::CallHost& call) {
  if (call.function < first_layer) return std::nullopt;
  return call.function - first_layer;
}

/// `program` is as `build_loops` leaves it, with each nest still a single statement.
Layers outline_layers(const ir::Function& program);

/// Makes runs of a very long entry's calls into further layers, which list all their buffers as
/// outputs (bundle_calls.cpp).
void bundle_calls(Layers& program);

}  // namespace texc::schedule
