// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include "codegen/build.h"

#include "base/entry_point.h"
#include "base/plain_data.h"
#include "base/printable.h"
#include "codegen/compilation.h"
#include "codegen/cuda/compilation.h"
#include "codegen/cuda/find_gpu.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/fold_graph.h"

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
    cuda::Generated code;
    runtime::cuda::Image image;
  };
  const ir::Gpu gpu = cuda::find_gpu(options.arch, /*only_text=*/false);
  const std::string target = plain_bytes(gpu, cuda::nvrtc_version());
  const ir::Graph folded = codegen::fold_constants(graph, options.sizes, options.cache);
  auto [code, image] = store.obtain(target, options, constants_of(folded), [&] {
    Compiled result{cuda::generate(graph, folded, options, gpu), {}};
    const schedule::PassObserver finished = codegen::pass_timer(options);
    result.image = cuda::compile(result.code.program.source, gpu.architecture).image;
    finished("NVRTC");
    return result;
  });
  return cuda::link(std::move(code), std::move(image));
}

}  // namespace

runtime::Executable codegen::build_for_cpu(ir::Graph graph, const BuildOptions& options,
                                           stored::CodeStore& store) {
  schedule::PassObserver finished = pass_timer(options);
  const Machine machine = machine_for(options);
  machine.require_runnable();
  finished("set up LLVM");
  std::vector<Array> constants = constants_of(graph);
  Compiled compiled =
      store.obtain(machine.identity(), options, constants, [&, owned = std::move(graph)]() mutable {
        return compile_unfolded(std::move(owned), options, machine);
      });
  constants.clear();  // Folding frees each one that nothing else holds.
  compiled = fold(std::move(compiled), options);
  finished = pass_timer(options);
  runtime::Code code = load(compiled);
  finished("link");
  return {std::move(compiled.linkage.signature), std::move(code)};
}

Kernel codegen::build_kernel(ir::Graph graph, const BuildOptions& options,
                             stored::CodeStore store) {
  const auto executable = std::make_shared<const runtime::Executable>(
      options.target == Device::Cuda ? build_for_gpu(graph, options, store)
                                     : build_for_cpu(std::move(graph), options, store));
  return Kernel(executable, std::move(store).origin());
}

Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options) {
  return entry_point([&] {
    ir::Graph graph(std::move(inputs), std::move(outputs));
    stored::CodeStore store(graph, options);
    return codegen::build_kernel(std::move(graph), options, std::move(store));
  });
}

std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options, Form form) {
  const std::string text = entry_point([&] {
    if (options.target == Device::Cuda) {
      const ir::Gpu gpu = codegen::cuda::find_gpu(options.arch, /*only_text=*/true);
      return codegen::cuda::show(ir::Graph(inputs, outputs), options, gpu, form);
    }
    return codegen::show(ir::Graph(inputs, outputs), options, form);
  });
  return printable(text, "\n\t");
}

}  // namespace texc
