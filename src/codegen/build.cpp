// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include <chrono>

#include "base/diagnostics.h"
#include "codegen/llvm/jit.h"
#include "codegen/llvm/machine.h"
#include "codegen/signature_of.h"
#include "ir/expand_complex.h"
#include "ir/print_function.h"
#include "runtime/executable.h"
#include "runtime/thread_pool.h"
#include "schedule/auto/auto_schedule.h"
#include "schedule/import/import.h"
#include "schedule/lower/lower.h"
#include "schedule/print_dot.h"
#include "texc/kernel.h"

namespace texc {
namespace {

using codegen::Machine;

schedule::PassObserver pass_timer(const BuildOptions& options) {
  using Clock = std::chrono::steady_clock;
  return [&report = options.on_pass, last = Clock::now()](std::string_view pass) mutable {
    if (!report) return;
    report(pass, std::chrono::duration<double, std::milli>(Clock::now() - last).count());
    last = Clock::now();
  };
}

int thread_count(const BuildOptions& options) {
  if (options.target != Device::Cpu) fail("this version of texc has no CUDA back end");
  if (options.threads < 0) fail("the number of threads cannot be {}", options.threads);
  return options.threads > 0 ? options.threads : runtime::available_threads();
}

runtime::HostCall host_call_of(const ir::Stage& stage) {
  runtime::HostCall call{stage.function, {}, {}};
  for (const Tensor& input : stage.operands)
    call.inputs.push_back({input.dtype(), input.shape().size()});
  for (const auto& output : stage.outputs)
    call.outputs.push_back({output.dtype, stage.shape.size()});
  return call;
}

/// A program that has been checked and has its schedule.
struct Compilation {
  schedule::PassObserver finished;
  Machine machine;
  runtime::Signature signature;
  schedule::Plan plan;
  Schedule schedule;

  Compilation(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options)
      : finished(pass_timer(options)), machine(options.cpu, thread_count(options)) {
    finished("set up LLVM");
    const ir::Graph graph(std::move(inputs), std::move(outputs));
    signature = codegen::signature_of(graph, options.sizes);
    plan = schedule::import_graph(ir::expand_complex(graph), options.sizes);
    finished("check accesses");
    schedule =
        options.schedule ? *options.schedule : schedule::auto_schedule(plan, machine.target());
    finished("schedule");
  }

  ir::Function loops() const {
    return schedule::lower_to_loops(plan, schedule, machine.target(), finished);
  }

  std::string compile(ir::Function function, Machine::Output output) const {
    schedule::lower_to_vectors(function, machine.target(), finished);
    return machine.compile(function, output, finished);
  }
};

}  // namespace

Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options) {
  Compilation program(std::move(inputs), std::move(outputs), options);
  program.machine.require_runnable();
  ir::Function function = program.loops();
  for (const auto& [output, input] : function.parameters.aliases) {
    program.signature.in_place.emplace_back(output, input);
  }

  runtime::Code code =
      codegen::load_object(program.compile(std::move(function), Machine::Output::Object));
  code.threads = program.machine.target().threads;
  for (const ir::StagePtr& stage : program.plan.constants)
    code.constants.push_back(stage->data.value());
  for (const ir::StagePtr& stage : program.plan.externs)
    code.host_calls.push_back(host_call_of(*stage));
  program.finished("link");
  return Kernel(std::make_shared<const runtime::Executable>(
      runtime::Executable{std::move(program.signature), std::move(code)}));
}

std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options, Form form) {
  const Compilation program(inputs, outputs, options);
  ir::Function function = program.loops();
  switch (form) {
    case Form::Loops: return ir::to_string(function);
    case Form::Schedule: return to_string(program.schedule);
    case Form::Dot:
      return schedule::to_dot(program.plan,
                              schedule::apply_schedule(program.plan, program.schedule));
    case Form::Llvm: return program.compile(std::move(function), Machine::Output::Llvm);
    case Form::Assembly: return program.compile(std::move(function), Machine::Output::Assembly);
    case Form::Cuda:
    case Form::Ptx: break;
  }
  fail("there is no such form");
}

}  // namespace texc
