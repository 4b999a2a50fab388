#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cuda/function_text.h"
#include "ir/statement.h"
#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

using BufferIds = std::unordered_map<const ir::Buffer*, runtime::cuda::BufferId>;

/// A device function that has been added to a `Source`, and what it takes.
struct DeviceFunction {
  std::string name;
  std::vector<ir::BufferPtr> buffers;
  std::vector<ir::BufferPtr> written;  ///< Those of them that it changes.
  std::vector<Expr> sizes;
  bool can_fail = false;
  std::int64_t dynamic_shared_bytes = 0;
};

/// Writes one launch of flat IR as a device function. `outside` has all buffers outside the launch;
/// the function's parameters go in the order of their numbers.
DeviceFunction emit_launch(const ir::Launch& launch, const BufferIds& outside, Source& source);

}  // namespace texc::codegen::cuda
