#include "codegen/cuda/compilation.h"

#include "base/diagnostics.h"
#include "codegen/compilation.h"
#include "codegen/cuda/emit_program.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/fold_graph.h"
#include "codegen/signature_of.h"
#include "ir/expand_complex.h"
#include "ir/print_function.h"
#include "schedule/auto/auto_schedule.h"
#include "schedule/gpu/lower.h"
#include "schedule/import/import.h"
#include "schedule/print_dot.h"

namespace texc::codegen::cuda {

Compilation::Compilation(const ir::Graph& graph, const BuildOptions& options, const ir::Gpu& gpu)
    : finished_(pass_timer(options)),
      // With no polynomials of ours, maths functions are left as calls of CUDA's.
      target_{.has_fma = false, .gpu = gpu},
      signature_(signature_of(graph, options.sizes)),
      plan_(schedule::import_graph(ir::expand_complex(fold_constants(graph, options.sizes)),
                                   options.sizes)) {
  target_.gpu->repeatable = options.repeatable;
  signature_.device = Device::Cuda;
  finished_("check accesses");
  schedule_ = options.schedule ? *options.schedule : schedule::auto_schedule(plan_, target_);
  finished_("schedule");
}

ir::Function Compilation::loops() const {
  ir::Function function = schedule::build_loops(plan_, schedule_, target_, finished_);
  schedule::synchronise_launches(function, target_, finished_);
  return function;
}

Generated Compilation::generate() const {
  ir::Function function = loops();
  schedule::flatten_launches(function, target_, finished_);
  Generated result{signature_, emit_program(function), {}, {}};
  finished_("write CUDA C");
  for (const auto& [output, input] : function.parameters.aliases)
    result.signature.in_place.emplace_back(output, input);
  for (const ir::StagePtr& stage : plan_.constants) result.constants.push_back(stage->data.value());
  for (const ir::StagePtr& stage : plan_.externs) result.host_calls.push_back(host_call_of(*stage));
  return result;
}

std::string Compilation::show(Form form) const {
  const ir::Function function = loops();
  switch (form) {
    case Form::Ir: return ir::to_string(function);
    case Form::Schedule: return to_string(schedule_);
    case Form::Dot: return schedule::to_dot(plan_, schedule::apply_schedule(plan_, schedule_));
    case Form::Cuda: return generate().program.source;
    case Form::Ptx:
      return compile(generate().program.source, target_.gpu.value().architecture).image.ptx;
    case Form::Llvm:
    case Form::Asm: break;
  }
  fail("that form is of code for the CPU, but the target is a GPU");
}

}  // namespace texc::codegen::cuda
