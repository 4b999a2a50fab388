#include "driver/compile_module.h"

#include <algorithm>
#include <set>

#include "driver/jobs.h"
#include "lower/lower.h"
#include "texc/host.h"

namespace texc::driver {
namespace {

/// An object file costs a millisecond or two beyond its code, so many functions share one.
constexpr std::size_t max_objects = 64;
/// Each compiling thread holds some megabytes, and more than these gain little.
constexpr int max_compiling_threads = 16;

void unobserved(std::string_view /*pass*/) {}

std::vector<std::size_t> functions_called(const lowering::Module& module) {
  std::set<std::size_t> called;
  const std::function<void(const ir::Statement&)> note = [&](const ir::Statement& statement) {
    const auto* call = statement.as<ir::CallFunction>();
    const auto number = call != nullptr ? lowering::function_of(*call) : std::nullopt;
    if (number && called.insert(*number).second)
      ir::for_each_statement(module.functions[*number].body, note);
  };
  ir::for_each_statement(module.entry.body, note);
  return {called.begin(), called.end()};
}

ir::Function lowered(ir::Function function, const codegen::Machine& machine) {
  lowering::simplify_loops(function, unobserved);
  lowering::lower_to_vectors(function, machine.target(), unobserved);
  return function;
}

std::string compile_unit(const lowering::Module& module, std::span<const std::size_t> numbers,
                         bool has_entry, const codegen::Machine& machine,
                         codegen::Machine::Output output) {
  codegen::Unit unit{has_entry ? &module.entry : nullptr};
  std::vector<ir::Function> functions;
  functions.reserve(numbers.size());
  for (const std::size_t number : numbers)
    unit.functions.emplace_back(
        number, &functions.emplace_back(lowered(module.functions[number], machine)));
  return machine.compile(unit, output, unobserved);
}

}  // namespace

CompiledModule compile_module(const lowering::Module& module, const Folding& folding,
                              const codegen::Machine& machine, const BuildOptions& options) {
  const int host_threads = std::min(texc::thread_count(), max_compiling_threads);
  // A codegen::Machine serves one thread at a time, so each job makes its own.
  std::vector<std::function<void()>> jobs;

  // The last object has the entry.
  const std::vector<std::size_t> called = functions_called(module);
  const std::size_t units = std::clamp<std::size_t>(called.size(), 1, max_objects);
  std::vector<std::string> objects(units);
  for (std::size_t i = 0; i < units; ++i) {
    jobs.emplace_back([&, i] {
      const std::size_t first = i * called.size() / units;
      const std::size_t count = (i + 1) * called.size() / units - first;
      objects[i] = compile_unit(module, std::span(called).subspan(first, count), i + 1 == units,
                                codegen::Machine(machine), codegen::Machine::Output::Object);
    });
  }

  // Folding runs on this machine, whatever the target. But its code is stored under the target's
  // key, and other machines may load it. So it is compiled for the target wherever that runs here.
  const std::vector<std::size_t> folded = folding.functions();
  std::vector<std::string> folding_objects(folded.size());
  for (std::size_t i = 0; i < folded.size(); ++i) {
    jobs.emplace_back([&, i] {
      const codegen::Machine here =
          machine.is_runnable() ? machine : codegen::Machine("", host_threads);
      const ir::Function kernel = lowered(module.functions[folded[i]], here);
      folding_objects[i] = here.compile({&kernel}, codegen::Machine::Output::Object, unobserved);
    });
  }

  run_jobs(
      jobs.size(), host_threads, [&](std::size_t i) { jobs[i](); },
      [&](std::size_t done) {
        if (options.on_progress)
          options.on_progress(static_cast<int>(done), static_cast<int>(jobs.size()));
      });
  return {std::move(objects), folding.plan(std::move(folding_objects))};
}

std::string show_module(const lowering::Module& module, const codegen::Machine& machine,
                        codegen::Machine::Output output) {
  return compile_unit(module, functions_called(module), true, machine, output);
}

}  // namespace texc::driver
