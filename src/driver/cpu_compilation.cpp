#include "driver/cpu_compilation.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/diagnostics.h"
#include "base/environment.h"
#include "codegen/llvm/jit.h"
#include "driver/compile_module.h"
#include "ir/print_function.h"
#include "lower/loops/probes.h"
#include "texc/host.h"

namespace texc::driver {
namespace {

/// Up to this many groups compile as fast in one function, and are called a little faster.
constexpr std::size_t max_groups_in_one_function = 8;

int thread_count(const BuildOptions& options) {
  if (options.threads < 0) fail("the number of threads cannot be {}", options.threads);
  return options.threads > 0 ? options.threads : texc::thread_count();
}

/// A program that is compiled as a module.
struct Outlined {
  lowering::Module module;
  Folding folding;
  /// The function that each group calls, unless it is an extern stage.
  std::vector<std::optional<std::size_t>> callees;
};

/// The module of `program`, or nothing if it is better compiled whole. Either gets its probes.
std::optional<Outlined> outline(ScheduledProgram& program) {
  std::vector<runtime::Group>& groups = program.linkage.groups.groups;
  lowering::Module module = lowering::outline_functions(program.loops);
  lowering::merge_similar_functions(module, program.linkage.constants);
  Folding folding(module);
  // `perf` can tell groups apart only by their functions.
  const std::size_t most_groups = codegen::wants_perf_map() ? 1 : max_groups_in_one_function;
  if (groups.size() <= most_groups && folding.functions().empty()) {
    lowering::add_probes(program.loops.body);
    return std::nullopt;
  }

  std::size_t position = 0;
  for (runtime::Group& group : std::exchange(groups, {})) {
    if (!folding.takes_group(position++)) groups.push_back(std::move(group));
  }
  std::vector<std::optional<std::size_t>> callees;
  lowering::for_each_group(module.entry.body, [&](const ir::Statement& group) {
    const auto* call = group.as<ir::CallFunction>();
    callees.push_back(call != nullptr ? lowering::function_of(*call) : std::nullopt);
  });
  lowering::add_probes(module.entry.body);
  lowering::bundle_calls(module);
  return Outlined{std::move(module), std::move(folding), std::move(callees)};
}

/// Each function is named after the first group that calls it.
std::vector<codegen::Label> labels_of(const std::optional<Outlined>& outlined,
                                      const std::vector<runtime::Group>& groups) {
  const bool is_one_group = !outlined && !groups.empty();
  std::vector<codegen::Label> labels{
      {codegen::entry_symbol, is_one_group ? groups.front().name() : "between stages"}};
  std::map<std::size_t, std::vector<std::string>> callers;
  for (std::size_t i = 0; outlined && i < groups.size(); ++i) {
    if (const std::optional<std::size_t> callee = outlined->callees[i])
      callers[*callee].push_back(groups[i].name());
  }
  for (auto& [function, names] : callers) {
    std::string text = names.front();
    std::erase(names, text);
    if (!names.empty()) text += fmt::format(", and {} more", names.size());
    labels.push_back({codegen::function_symbol(function), std::move(text)});
  }
  return labels;
}

std::string compile_whole(ir::Function function, const codegen::Machine& machine,
                          codegen::Machine::Output output, const PassObserver& finished) {
  lowering::simplify_loops(function, finished);
  lowering::lower_to_vectors(function, machine.target(), finished);
  return machine.compile({&function}, output, finished);
}

}  // namespace

codegen::Machine machine_for(const BuildOptions& options) {
  const int threads = thread_count(options);
  const std::string preset = environment_variable("TEXC_CPU");
  if (preset.empty() || !options.cpu.empty() || !options.triple.empty()) {
    return {options.cpu, threads, options.triple};
  }
  try {
    return {preset, threads};
  } catch (const Error& error) {
    throw Error("TEXC_CPU is wrong: " + error.message(), error.note());
  }
}

Compiled compile_unfolded(ir::Graph graph, const BuildOptions& options,
                          const codegen::Machine& machine) {
  const PassObserver finished = pass_timer(options);
  ScheduledProgram program(std::move(graph), options, machine.target(), finished);
  program.forget_plan();
  const std::optional<Outlined> outlined = outline(program);
  Compiled result{.linkage = std::move(program.linkage), .threads = machine.target().threads};
  if (codegen::wants_perf_map()) result.labels = labels_of(outlined, result.linkage.groups.groups);
  if (outlined) {
    program.loops = {};
    finished("outline functions");
    CompiledModule module = compile_module(outlined->module, outlined->folding, machine, options);
    result.objects = std::move(module.objects);
    result.folding = std::move(module.folding);
    finished("compile functions");
  } else {
    result.objects = {compile_whole(std::move(program.loops), machine,
                                    codegen::Machine::Output::Object, finished)};
  }
  return result;
}

Compiled fold(Compiled compiled, const BuildOptions& options) {
  if (const std::optional<FoldingPlan> plan = std::exchange(compiled.folding, std::nullopt)) {
    const PassObserver finished = pass_timer(options);
    std::vector<Array>& constants = compiled.linkage.constants;
    constants = plan->run(std::move(constants), std::min(texc::thread_count(), compiled.threads));
    finished("fold constants");
  }
  return compiled;
}

Compiled compile(ir::Graph graph, const BuildOptions& options, const codegen::Machine& machine) {
  Compiled unfolded = compile_unfolded(std::move(graph), options, machine);
  return fold(std::move(unfolded), options);
}

std::string show_for_cpu(ir::Graph graph, const BuildOptions& options, Form form) {
  if (form == Form::Cuda || form == Form::Ptx) {
    fail("that form is of code for a GPU, but the target is the CPU");
  }
  const codegen::Machine machine = machine_for(options);
  const PassObserver finished = pass_timer(options);
  ScheduledProgram program(std::move(graph), options, machine.target(), finished);
  if (form == Form::Schedule || form == Form::Dot) return program.show(form);
  if (form == Form::Ir) {
    lowering::simplify_loops(program.loops, finished);
    return ir::to_string(program.loops);
  }
  const auto output =
      form == Form::Llvm ? codegen::Machine::Output::Llvm : codegen::Machine::Output::Assembly;
  const std::optional<Outlined> outlined = outline(program);
  return outlined ? show_module(outlined->module, machine, output)
                  : compile_whole(std::move(program.loops), machine, output, finished);
}

runtime::Code load(Compiled& compiled) {
  ensure(!compiled.folding, "code is loaded before its constants are folded");
  runtime::Code code = codegen::load_object(compiled.objects, compiled.labels);
  compiled.linkage.move_into(code);
  code.threads = compiled.threads;
  return code;
}

}  // namespace texc::driver
