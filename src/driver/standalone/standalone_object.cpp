#include "driver/standalone/standalone_object.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "driver/cpu_compilation.h"
#include "driver/standalone/c_function.h"
#include "driver/standalone/c_header.h"
#include "driver/standalone/embedded.h"
#include "driver/standalone/join_objects.h"
#include "driver/stored/program_format.h"

namespace texc::standalone {
namespace {

using runtime::Signature;

/// Code reaches its data by 32-bit offsets, and the host program needs some of that room.
constexpr std::size_t max_constant_bytes = std::size_t{1800} << 20U;

/// The sizes that are neither compiled in nor the very extent of an argument.
std::vector<std::string> sizes_to_pass(const Signature& signature) {
  std::vector<bool> is_extent(signature.terms.size());
  for (const auto* parameters : {&signature.inputs, &signature.outputs}) {
    for (const Signature::Parameter& parameter : *parameters) {
      for (const Signature::Extent& extent : parameter.shape) is_extent[extent.formula] = true;
    }
  }
  std::vector<std::string> names;
  for (std::size_t s = 0; s < signature.sizes.size(); ++s) {
    const auto& [name, compiled_in, is_computed] = signature.sizes[s];
    if (!is_extent[s] && !compiled_in && !is_computed) names.push_back(name);
  }
  return names;
}

std::string lay_out(const std::vector<Array>& constants, std::vector<Manifest::Constant>& places) {
  std::string block;
  for (const Array& constant : constants) {
    places.push_back({std::ssize(block), std::ssize(stored::bytes_of(constant))});
    const std::size_t end = block.size() + stored::room_for(constant);
    if (end > max_constant_bytes) {
      throw Error(
          fmt::format("a built kernel can hold only {} MB of constants", max_constant_bytes >> 20U),
          "make the largest ones inputs");
    }
    block += stored::bytes_of(constant);
    block.resize(end);
  }
  return block;
}

}  // namespace

Built build_object(ir::Graph graph, std::string_view name, const BuildOptions& options) {
  if (options.target != Device::Cpu) fail("only kernels for the CPU can be built ahead of time");
  if (const std::string obstacle = stored::obstacle_to_storing(graph); !obstacle.empty()) {
    fail("the kernel cannot be built ahead of time: {}", obstacle);
  }
  // The C function runs before the CPU is checked.
  codegen::Machine oldest(codegen::Machine::oldest_cpu, 1, options.triple);
  oldest.protect_branches();
  const std::string_view runtime = runtime_object(oldest.architecture());

  codegen::Machine machine = driver::machine_for(options);
  machine.protect_branches();
  Manifest manifest{.name = c_function_name(name),
                    .cpu = machine.target().cpu,
                    .features = machine.features(),
                    .threads = options.threads};
  driver::Compiled compiled = driver::compile(std::move(graph), options, machine);
  const PassObserver finished = driver::pass_timer(options);
  manifest.signature = std::move(compiled.linkage.signature);
  manifest.passed_sizes = sizes_to_pass(manifest.signature);

  const std::string function = oldest.assemble([&](llvm::Module& module) {
    const std::string block =
        lay_out(std::exchange(compiled.linkage.constants, {}), manifest.constants);
    emit_c_function(manifest, block, module);
  });
  std::vector<std::string_view> objects{runtime, function};
  objects.insert(objects.end(), compiled.objects.begin(), compiled.objects.end());
  // Kernels with the same runtime use one copy of it in a program, and so share their threads.
  const Export shared_runtime{"texc_runtime_" + stored::Digest::of({runtime}).hex().substr(0, 16),
                              true};
  const std::string triple = oldest.architecture() + "-linux-gnu";
  Built built{
      manifest.name, c_header(manifest, triple),
      join_objects(objects, {{manifest.name, {manifest.name}}, {call_symbol, shared_runtime}}),
      oldest.is_foreign() ? triple : ""};
  finished("join objects");
  return built;
}

}  // namespace texc::standalone
