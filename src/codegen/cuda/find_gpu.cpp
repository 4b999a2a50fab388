#include "codegen/cuda/find_gpu.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/cuda/image.h"
#include "runtime/cuda/queue.h"

namespace texc::codegen::cuda {
namespace {

using runtime::cuda::DeviceAttribute;
using runtime::cuda::oldest_architecture;

constexpr std::int64_t kib = 1024;

/// Each architecture, with the multiprocessors of a typical GPU and the shared memory of a block.
constexpr auto known = std::to_array<ir::Gpu>({
    {75, 40, 64 * kib},     // T4
    {80, 108, 163 * kib},   // A100
    {86, 82, 99 * kib},     // RTX 3090
    {87, 16, 163 * kib},    // Jetson AGX Orin
    {89, 128, 99 * kib},    // RTX 4090
    {90, 132, 227 * kib},   // H100
    {100, 148, 227 * kib},  // B200
    {103, 148, 227 * kib},  // B300
    {110, 20, 227 * kib},   // Jetson AGX Thor
    {120, 170, 99 * kib},   // RTX 5090
    {121, 48, 99 * kib},    // GB10
});

[[noreturn]] void fail_unknown(std::string_view name) {
  std::vector<std::string> names;
  for (const ir::Gpu& each : known) names.push_back(fmt::format("sm_{}", each.architecture));
  throw Error(fmt::format("there is no CUDA architecture called {}", name),
              "texc knows " + listed(names, "and"));
}

int number_in(std::string_view name) {
  constexpr std::string_view prefix = "sm_";
  if (!name.starts_with(prefix)) fail_unknown(name);
  int number = 0;
  const char* end = name.data() + name.size();
  const auto [rest, error] = std::from_chars(name.data() + prefix.size(), end, number);
  if (error != std::errc() || rest != end || number <= 0) fail_unknown(name);
  if (number < oldest_architecture) {
    fail("{} is too old: texc compiles for sm_{} and later", name, oldest_architecture);
  }
  return number;
}

ir::Gpu of_device(int ordinal) {
  const int number = runtime::cuda::architecture_of(ordinal);
  if (number < oldest_architecture) {
    fail("CUDA device {} ({}) is sm_{}, which is too old: texc compiles for sm_{} and later",
         ordinal, runtime::cuda::name_of(ordinal), number, oldest_architecture);
  }
  const auto its = [&](DeviceAttribute which) { return attribute_of(ordinal, which); };
  return {number, its(DeviceAttribute::Multiprocessors),
          its(DeviceAttribute::SharedBytesPerBlockOptIn)};
}

}  // namespace

ir::Gpu find_gpu(std::string_view name, bool only_text) {
  const int number = name.empty() ? ir::Gpu().architecture : number_in(name);
  if (runtime::cuda::has_driver() || (name.empty() && !only_text)) {
    const int ordinal = runtime::cuda::default_ordinal();
    if (name.empty() || runtime::cuda::architecture_of(ordinal) == number)
      return of_device(ordinal);
  }
  const auto* found = std::ranges::find(known, number, &ir::Gpu::architecture);
  if (found == known.end()) fail_unknown(name);
  return *found;
}

}  // namespace texc::codegen::cuda
