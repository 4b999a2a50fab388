// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include "driver/build.h"

#include "base/entry_point.h"
#include "base/plain_data.h"
#include "base/printable.h"
#include "codegen/cuda/find_gpu.h"
#include "codegen/cuda/nvrtc.h"
#include "driver/call_versions.h"
#include "driver/cpu_compilation.h"
#include "driver/fold_graph.h"
#include "driver/gpu_compilation.h"
#include "driver/signature_of.h"
#include "interpreter/interpret.h"
#include "runtime/binding.h"

namespace texc {
namespace {

std::vector<Array> constants_of(const ir::Graph& graph) {
  std::vector<Array> constants;
  for (const ir::StagePtr& stage : graph.stages) {
    if (stage->data) constants.push_back(*stage->data);
  }
  return constants;
}

runtime::Executable build_for_gpu(const ir::Graph& graph, const BuildOptions& options,
                                  stored::CodeStore& store) {
  namespace cuda = codegen::cuda;
  struct Compiled {
    driver::Generated code;
    runtime::cuda::Image image;
  };
  const ir::Gpu gpu = cuda::find_gpu(options.arch, /*only_text=*/false);
  const std::string target = plain_bytes(gpu, cuda::nvrtc_version());
  const ir::Graph folded = driver::fold_constants(graph, options.sizes, options.cache);
  auto [code, image] = store.obtain(target, options, constants_of(folded), [&] {
    Compiled result{driver::generate_cuda(graph, folded, options, gpu), {}};
    const PassObserver finished = driver::pass_timer(options);
    result.image = cuda::compile(result.code.program.source, gpu.architecture).image;
    finished("NVRTC");
    return result;
  });
  return driver::link_cuda(std::move(code), std::move(image));
}

}  // namespace

runtime::Executable driver::build_for_cpu(ir::Graph graph, const BuildOptions& options,
                                          stored::CodeStore& store) {
  PassObserver finished = pass_timer(options);
  const codegen::Machine machine = machine_for(options);
  machine.require_runnable();
  finished("set up LLVM");
  std::vector<Array> constants = constants_of(graph);
  const std::string target = plain_bytes(machine.identity(), codegen::wants_perf_map());
  Compiled compiled =
      store.obtain(target, options, constants, [&, owned = std::move(graph)]() mutable {
        return compile_unfolded(std::move(owned), options, machine);
      });
  constants.clear();  // Folding frees each one that nothing else holds.
  compiled = fold(std::move(compiled), options);
  finished = pass_timer(options);
  runtime::Code code = load(compiled);
  finished("link");
  return {std::move(compiled.linkage.signature), std::move(code)};
}

Kernel driver::build_kernel(ir::Graph graph, const BuildOptions& options, stored::CodeStore store) {
  auto versions = CallVersions::of(graph, options);
  runtime::Executable executable = options.target == Device::Cuda
                                       ? build_for_gpu(graph, options, store)
                                       : build_for_cpu(std::move(graph), options, store);
  executable.versions = std::move(versions);
  return Kernel(std::make_shared<const runtime::Executable>(std::move(executable)),
                std::move(store).origin());
}

Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options) {
  return entry_point([&] {
    ir::Graph graph(std::move(inputs), std::move(outputs));
    stored::CodeStore store(graph, options);
    return driver::build_kernel(std::move(graph), options, std::move(store));
  });
}

std::vector<Array> interpret(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                             List<View> arguments, const Sizes& sizes) {
  return entry_point([&] {
    const ir::Graph graph(inputs, outputs);
    const runtime::Signature signature = driver::signature_of(graph, {});
    runtime::Binding binding(signature, arguments, sizes);
    return interpreter::evaluate(
        graph, arguments, binding.sizes(),
        [&](std::size_t size, std::int64_t value) { binding.take_computed_size(size, value); });
  });
}

std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options, Form form) {
  const std::string text = entry_point([&] {
    if (options.target == Device::Cuda) {
      const ir::Gpu gpu = codegen::cuda::find_gpu(options.arch, /*only_text=*/true);
      return driver::show_for_gpu(ir::Graph(inputs, outputs), options, gpu, form);
    }
    return driver::show_for_cpu(ir::Graph(inputs, outputs), options, form);
  });
  return printable(text, "\n\t");
}

}  // namespace texc
