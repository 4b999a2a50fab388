#include "driver/cpu_compilation.h"

#include <algorithm>
#include <utility>

#include "base/diagnostics.h"
#include "base/environment.h"
#include "codegen/llvm/jit.h"
#include "driver/compile_layers.h"
#include "ir/print_function.h"
#include "texc/host.h"

namespace texc::driver {
namespace {

/// Up to this many nests compile as fast in one function, and are called a little faster.
constexpr int max_nests_in_one_function = 8;

int thread_count(const BuildOptions& options) {
  if (options.threads < 0) fail("the number of threads cannot be {}", options.threads);
  return options.threads > 0 ? options.threads : texc::thread_count();
}

lowering::Layers shared_layers(const ir::Function& function, std::vector<Array>& constants) {
  lowering::Layers layers = lowering::outline_layers(function);
  lowering::share_layers(layers, constants);
  return layers;
}

struct Layered {
  lowering::Layers program;
  Folding folding;

  Layered(const ir::Function& function, std::vector<Array>& constants)
      : program(shared_layers(function, constants)), folding(program) {
    lowering::bundle_calls(program);
  }

  bool is_needed() const {
    int calls = 0;
    ir::for_each_statement(program.entry.body, [&](const ir::Statement& statement) {
      calls += statement.as<ir::CallFunction>() != nullptr ? 1 : 0;
    });
    return calls > max_nests_in_one_function || !folding.layers().empty();
  }
};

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
  Compiled result{.linkage = std::move(program.linkage), .threads = machine.target().threads};
  if (const Layered layered(program.loops, result.linkage.constants); layered.is_needed()) {
    program.loops = {};
    finished("find layers");
    CompiledLayers layers = compile_layers(layered.program, layered.folding, machine, options);
    result.objects = std::move(layers.objects);
    result.folding = std::move(layers.folding);
    finished("compile layers");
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
  const Layered layered(program.loops, program.linkage.constants);
  return layered.is_needed() ? show_layers(layered.program, machine, output)
                             : compile_whole(std::move(program.loops), machine, output, finished);
}

runtime::Code load(Compiled& compiled) {
  ensure(!compiled.folding, "code is loaded before its constants are folded");
  runtime::Code code = codegen::load_object(compiled.objects);
  code.constants = std::move(compiled.linkage.constants);
  code.host_calls = std::move(compiled.linkage.host_calls);
  code.threads = compiled.threads;
  return code;
}

}  // namespace texc::driver
