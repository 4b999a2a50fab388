// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include "codegen/build.h"

#include "base/diagnostics.h"
#include "codegen/compilation.h"
#include "runtime/executable.h"

namespace texc {
namespace {

void require_cpu(const BuildOptions& options) {
  if (options.target != Device::Cpu) fail("this version of texc has no CUDA back end");
}

runtime::Executable build_for_cpu(ir::Graph graph, const BuildOptions& options,
                                  stored::CodeStore& store) {
  schedule::PassObserver finished = codegen::pass_timer(options);
  codegen::Machine machine = codegen::machine_for(options);
  machine.require_runnable();
  finished("set up LLVM");
  codegen::Compiled compiled =
      store.obtain(machine.identity(), options, [&, owned = std::move(graph)]() mutable {
        return codegen::Compilation(std::move(owned), options, std::move(machine)).compile();
      });
  finished = codegen::pass_timer(options);
  runtime::Code code = codegen::load(compiled);
  finished("link");
  return {std::move(compiled.signature), std::move(code)};
}

}  // namespace

Kernel codegen::build_kernel(ir::Graph graph, const BuildOptions& options,
                             stored::CodeStore store) {
  require_cpu(options);
  const auto executable =
      std::make_shared<const runtime::Executable>(build_for_cpu(std::move(graph), options, store));
  return Kernel(executable, std::move(store).origin());
}

Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options) {
  ir::Graph graph(std::move(inputs), std::move(outputs));
  stored::CodeStore store(graph, options);
  return codegen::build_kernel(std::move(graph), options, std::move(store));
}

std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options, Form form) {
  require_cpu(options);
  return codegen::Compilation(ir::Graph(inputs, outputs), options).show(form);
}

}  // namespace texc
