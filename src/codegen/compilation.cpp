#include "codegen/compilation.h"

#include <chrono>
#include <cstdlib>
#include <utility>

#include "base/diagnostics.h"
#include "codegen/compile_layers.h"
#include "codegen/llvm/jit.h"
#include "codegen/signature_of.h"
#include "ir/expand_complex.h"
#include "ir/print_function.h"
#include "schedule/auto/auto_schedule.h"
#include "schedule/import/import.h"
#include "schedule/print_dot.h"
#include "texc/host.h"

namespace texc::codegen {
namespace {

/// Up to this many nests compile as fast in one function, and are called a little faster.
constexpr int max_nests_in_one_function = 8;

int thread_count(const BuildOptions& options) {
  if (options.threads < 0) fail("the number of threads cannot be {}", options.threads);
  return options.threads > 0 ? options.threads : texc::thread_count();
}

struct Layered {
  schedule::Layers program;
  Folding folding;

  explicit Layered(const ir::Function& function)
      : program(schedule::outline_layers(function)), folding(program) {
    schedule::bundle_calls(program);
  }

  bool is_needed() const {
    int calls = 0;
    ir::for_each_statement(program.entry.body, [&](const ir::Statement& statement) {
      calls += statement.as<ir::CallHost>() != nullptr ? 1 : 0;
    });
    return calls > max_nests_in_one_function || !folding.calls().empty();
  }
};

std::string compile_whole(ir::Function function, const Machine& machine, Machine::Output output,
                          const schedule::PassObserver& finished) {
  schedule::simplify_loops(function, finished);
  schedule::lower_to_vectors(function, machine.target(), finished);
  return machine.compile({&function}, output, finished);
}

}  // namespace

schedule::PassObserver pass_timer(const BuildOptions& options) {
  using Clock = std::chrono::steady_clock;
  return [&report = options.on_pass, last = Clock::now()](std::string_view pass) mutable {
    if (!report) return;
    report(pass, std::chrono::duration<double, std::milli>(Clock::now() - last).count());
    last = Clock::now();
  };
}

Machine machine_for(const BuildOptions& options) {
  const int threads = thread_count(options);
  const char* preset = secure_getenv("TEXC_CPU");
  if (preset == nullptr || !options.cpu.empty() || !options.triple.empty()) {
    return {options.cpu, threads, options.triple};
  }
  try {
    return {preset, threads};
  } catch (const Error& error) {
    throw Error("TEXC_CPU is wrong: " + error.message(), error.note());
  }
}

runtime::HostCall host_call_of(const ir::Stage& stage) {
  runtime::HostCall call{stage.function, {}, {}};
  for (const Tensor& input : stage.operands)
    call.inputs.push_back({input.dtype(), input.shape().size()});
  for (const auto& output : stage.outputs)
    call.outputs.push_back({output.dtype, stage.shape.size()});
  return call;
}

Compilation::Compilation(ir::Graph graph, const BuildOptions& options, Machine machine)
    : options_(options), finished_(pass_timer(options)), machine_(std::move(machine)) {
  const ir::Graph program = std::move(graph);
  result_.threads = machine_.target().threads;
  result_.signature = signature_of(program, options.sizes);
  plan_ = schedule::import_graph(ir::expand_complex(program), options.sizes);
  for (const ir::StagePtr& stage : std::exchange(plan_.constants, {}))
    result_.constants.push_back(stage->data.value());
  for (const ir::StagePtr& stage : std::exchange(plan_.externs, {}))
    result_.host_calls.push_back(host_call_of(*stage));
  finished_("check accesses");
  schedule_ =
      options.schedule ? *options.schedule : schedule::auto_schedule(plan_, machine_.target());
  finished_("schedule");
}

Compiled Compilation::compile() && {
  ir::Function function = schedule::build_loops(plan_, schedule_, machine_.target(), finished_);
  for (const auto& [output, input] : function.parameters.aliases)
    result_.signature.in_place.emplace_back(output, input);

  if (const Layered layered(function); layered.is_needed()) {
    function = {};
    plan_ = {};
    finished_("find layers");
    result_.objects = compile_layers(layered.program, layered.folding, result_.constants, machine_,
                                     options_, finished_);
  } else {
    result_.objects = {
        compile_whole(std::move(function), machine_, Machine::Output::Object, finished_)};
  }
  return std::move(result_);
}

std::string Compilation::show(Form form) const {
  ir::Function function = schedule::build_loops(plan_, schedule_, machine_.target(), finished_);
  switch (form) {
    case Form::Ir: schedule::simplify_loops(function, finished_); return ir::to_string(function);
    case Form::Schedule: return to_string(schedule_);
    case Form::Dot: return schedule::to_dot(plan_, schedule::apply_schedule(plan_, schedule_));
    case Form::Llvm:
    case Form::Asm: break;
    case Form::Cuda:
    case Form::Ptx: fail("that form is of code for a GPU, but the target is the CPU");
  }
  const auto output = form == Form::Llvm ? Machine::Output::Llvm : Machine::Output::Assembly;
  const Layered layered(function);
  return layered.is_needed() ? show_layers(layered.program, machine_, output)
                             : compile_whole(std::move(function), machine_, output, finished_);
}

runtime::Code load(Compiled& compiled) {
  runtime::Code code = load_object(compiled.objects);
  code.constants = std::move(compiled.constants);
  code.host_calls = std::move(compiled.host_calls);
  code.threads = compiled.threads;
  return code;
}

}  // namespace texc::codegen
