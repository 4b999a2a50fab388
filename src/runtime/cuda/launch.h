#pragma once

#include <algorithm>

#include "base/small_buffer.h"
#include "runtime/cuda/program.h"
#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// Calls `submit` with a launch as the driver takes it, unless its grid is empty. `value_of` takes
/// a `Formula`, and `address_of` a `BufferId`. `fault` gives the record for failed checks.
template <typename Value, typename Place, typename FaultRecord, typename Submit>
void prepare_launch(const Launch& launch, FunctionHandle function, const Gpu& gpu, Value value_of,
                    Place address_of, FaultRecord fault, Submit submit) {
  KernelNode node{function, {}, {}, static_cast<unsigned>(launch.shared_bytes), nullptr};
  for (std::size_t d = 0; d < node.grid.size(); ++d) {
    const std::int64_t wanted = value_of(launch.grid[d]);
    if (wanted <= 0) return;
    node.grid[d] = static_cast<unsigned>(std::min(wanted, gpu.max_grid()[d]));
    node.block[d] = static_cast<unsigned>(launch.block[d]);
  }

  constexpr std::size_t inline_count = 64;
  const std::size_t count =
      launch.buffers.size() + launch.scalars.size() + (launch.can_fail ? 1 : 0);
  const SmallBuffer<std::uint64_t, inline_count> words(count);
  std::uint64_t* next = words.data();
  for (const BufferId buffer : launch.buffers) *next++ = address_of(buffer);
  for (const Formula scalar : launch.scalars)
    *next++ = static_cast<std::uint64_t>(value_of(scalar));
  if (launch.can_fail) *next = fault();
  const SmallBuffer<void*, inline_count> arguments(count);
  for (std::size_t i = 0; i < count; ++i) arguments[i] = &words[i];
  node.arguments = arguments.data();
  submit(node);
}

inline void enqueue(const Queue& queue, const KernelNode& node) {
  const auto [x, y, z] = node.block;
  driver().launch(node.function, node.grid[0], node.grid[1], node.grid[2], x, y, z,
                  node.shared_bytes, queue.stream(), node.arguments, nullptr);
}

}  // namespace texc::runtime::cuda
