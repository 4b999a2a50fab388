#include "driver/compile_layers.h"

#include <algorithm>
#include <set>

#include "driver/jobs.h"
#include "lower/lower.h"
#include "texc/host.h"

namespace texc::driver {
namespace {

/// An object file costs a millisecond or two beyond its code, so many layers share one.
constexpr std::size_t max_objects = 64;
/// Each compiling thread holds some megabytes, and more than these gain little.
constexpr int max_compiling_threads = 16;

void unobserved(std::string_view /*pass*/) {}

std::vector<std::size_t> layers_called(const lowering::Layers& program) {
  std::set<std::size_t> called;
  const std::function<void(const ir::Statement&)> note = [&](const ir::Statement& statement) {
    const auto* call = statement.as<ir::CallFunction>();
    const auto layer = call != nullptr ? lowering::layer_of(*call) : std::nullopt;
    if (layer && called.insert(*layer).second)
      ir::for_each_statement(program.functions[*layer].body, note);
  };
  ir::for_each_statement(program.entry.body, note);
  return {called.begin(), called.end()};
}

ir::Function flat(ir::Function layer, const codegen::Machine& machine) {
  lowering::simplify_loops(layer, unobserved);
  lowering::lower_to_vectors(layer, machine.target(), unobserved);
  return layer;
}

std::string compile_unit(const lowering::Layers& program, std::span<const std::size_t> layers,
                         bool has_entry, const codegen::Machine& machine,
                         codegen::Machine::Output output) {
  codegen::Unit unit{has_entry ? &program.entry : nullptr};
  std::vector<ir::Function> functions;
  functions.reserve(layers.size());
  for (const std::size_t layer : layers)
    unit.layers.emplace_back(layer,
                             &functions.emplace_back(flat(program.functions[layer], machine)));
  return machine.compile(unit, output, unobserved);
}

}  // namespace

CompiledLayers compile_layers(const lowering::Layers& program, const Folding& folding,
                              const codegen::Machine& machine, const BuildOptions& options) {
  const int host_threads = std::min(texc::thread_count(), max_compiling_threads);
  // A codegen::Machine serves one thread at a time, so each job makes its own.
  std::vector<std::function<void()>> jobs;

  // The last object has the entry.
  const std::vector<std::size_t> called = layers_called(program);
  const std::size_t units = std::clamp<std::size_t>(called.size(), 1, max_objects);
  std::vector<std::string> objects(units);
  for (std::size_t i = 0; i < units; ++i) {
    jobs.emplace_back([&, i] {
      const std::size_t first = i * called.size() / units;
      const std::size_t count = (i + 1) * called.size() / units - first;
      objects[i] = compile_unit(program, std::span(called).subspan(first, count), i + 1 == units,
                                codegen::Machine(machine), codegen::Machine::Output::Object);
    });
  }

  // Whatever the target, folding runs here. Stored code is found by its target, so wherever the
  // target's code can run here, folding's is of that kind too.
  const std::vector<std::size_t> folded = folding.layers();
  std::vector<std::string> folders(folded.size());
  for (std::size_t i = 0; i < folded.size(); ++i) {
    jobs.emplace_back([&, i] {
      const codegen::Machine here =
          machine.is_runnable() ? machine : codegen::Machine("", host_threads);
      const ir::Function kernel = flat(program.functions[folded[i]], here);
      folders[i] = here.compile({&kernel}, codegen::Machine::Output::Object, unobserved);
    });
  }

  run_jobs(
      jobs.size(), host_threads, [&](std::size_t i) { jobs[i](); },
      [&](std::size_t done) {
        if (options.on_progress)
          options.on_progress(static_cast<int>(done), static_cast<int>(jobs.size()));
      });
  return {std::move(objects), folding.plan(std::move(folders))};
}

std::string show_layers(const lowering::Layers& program, const codegen::Machine& machine,
                        codegen::Machine::Output output) {
  return compile_unit(program, layers_called(program), true, machine, output);
}

}  // namespace texc::driver
