#include "driver/gpu_compilation.h"

#include "base/diagnostics.h"
#include "codegen/cuda/emit_program.h"
#include "codegen/cuda/nvrtc.h"
#include "driver/fold_graph.h"
#include "driver/signature_of.h"
#include "ir/print_function.h"
#include "lower/loops/probes.h"
#include "lower/lower.h"
#include "runtime/cuda/module.h"

namespace texc::driver {

ir::Target target_for(ir::Gpu gpu, const BuildOptions& options) {
  gpu.repeatable = options.repeatable;
  gpu.allows_tf32 = options.tf32;
  // With no polynomials of ours, maths functions are left as calls of CUDA's.
  return {.has_fma = false, .gpu = gpu};
}

Generated generate_cuda(const ir::Graph& graph, const ir::Graph& folded,
                        const BuildOptions& options, const ir::Gpu& gpu) {
  const PassObserver finished = pass_timer(options);
  const ir::Target target = target_for(gpu, options);
  ScheduledProgram program(signature_of(graph, options.sizes), folded, options, target, finished);
  lowering::Module module = lowering::outline_functions(std::move(program.loops));
  lowering::add_probes(module.entry.body);
  finished("outline functions");
  lowering::synchronise_launches(module.entry, target, finished);
  lowering::flatten_launches(module.entry, target, finished);
  Generated result{std::move(program.linkage), codegen::cuda::emit_program(module)};
  finished("write CUDA C");
  return result;
}

std::string show_for_gpu(const ir::Graph& graph, const BuildOptions& options, const ir::Gpu& gpu,
                         Form form) {
  if (form == Form::Llvm || form == Form::Asm) {
    fail("that form is of code for the CPU, but the target is a GPU");
  }
  const ir::Graph folded = fold_constants(graph, options.sizes);
  if (form == Form::Cuda || form == Form::Ptx) {
    const std::string source = generate_cuda(graph, folded, options, gpu).program.source;
    return form == Form::Cuda ? source : codegen::cuda::compile(source, gpu.architecture).image.ptx;
  }
  const PassObserver finished = pass_timer(options);
  const ir::Target target = target_for(gpu, options);
  ScheduledProgram program(signature_of(graph, options.sizes), folded, options, target, finished);
  lowering::synchronise_launches(program.loops, target, finished);
  return form == Form::Ir ? ir::to_string(program.loops) : program.show(form);
}

runtime::Executable link_cuda(Generated code, runtime::cuda::Image image) {
  runtime::Executable executable{std::move(code.linkage.signature)};
  code.linkage.move_into(executable.code);
  executable.cuda =
      std::make_shared<runtime::cuda::Module>(std::move(code.program), std::move(image));
  return executable;
}

}  // namespace texc::driver
