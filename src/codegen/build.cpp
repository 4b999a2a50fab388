// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include "codegen/build.h"

#include "base/entry_point.h"
#include "base/plain_data.h"
#include "codegen/compilation.h"
#include "codegen/cuda/compilation.h"
#include "codegen/cuda/find_gpu.h"
#include "codegen/cuda/nvrtc.h"
#include "runtime/executable.h"

namespace texc {
namespace {

runtime::Executable build_for_cpu(ir::Graph graph, const BuildOptions& options,
                                  stored::CodeStore& store) {
  schedule::PassObserver finished = codegen::pass_timer(options);
  const codegen::Machine machine = codegen::machine_for(options);
  machine.require_runnable();
  finished("set up LLVM");
  codegen::Compiled compiled =
      store.obtain(machine.identity(), options, [&, owned = std::move(graph)]() mutable {
        return codegen::compile(std::move(owned), options, machine);
      });
  finished = codegen::pass_timer(options);
  runtime::Code code = codegen::load(compiled);
  finished("link");
  return {std::move(compiled.linkage.signature), std::move(code)};
}

runtime::Executable build_for_gpu(const ir::Graph& graph, const BuildOptions& options,
                                  stored::CodeStore& store) {
  namespace cuda = codegen::cuda;
  struct Compiled {
    cuda::Generated code;
    runtime::cuda::Image image;
  };
  const ir::Gpu gpu = cuda::find_gpu(options.arch, /*only_text=*/false);
  auto [code, image] = store.obtain(plain_bytes(gpu, cuda::nvrtc_version()), options, [&] {
    Compiled result{cuda::generate(graph, options, gpu), {}};
    const schedule::PassObserver finished = codegen::pass_timer(options);
    result.image = cuda::compile(result.code.program.source, gpu.architecture).image;
    finished("NVRTC");
    return result;
  });
  return cuda::link(std::move(code), std::move(image));
}

}  // namespace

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
  return entry_point([&] {
    if (options.target == Device::Cuda) {
      const ir::Gpu gpu = codegen::cuda::find_gpu(options.arch, /*only_text=*/true);
      return codegen::cuda::show(ir::Graph(inputs, outputs), options, gpu, form);
    }
    return codegen::show(ir::Graph(inputs, outputs), options, form);
  });
}

}  // namespace texc
