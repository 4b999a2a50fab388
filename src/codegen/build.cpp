// The compiler's driver: from tensors to a kernel, or to the text of any form on the way.

#include "base/diagnostics.h"
#include "codegen/compilation.h"
#include "runtime/executable.h"
#include "texc/kernel.h"

namespace texc {
namespace {

void require_cpu(const BuildOptions& options) {
  if (options.target != Device::Cpu) fail("this version of texc has no CUDA back end");
}

}  // namespace

Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs, const BuildOptions& options) {
  require_cpu(options);
  codegen::Compilation program(ir::Graph(std::move(inputs), std::move(outputs)), options);
  program.machine().require_runnable();
  codegen::Compiled compiled = std::move(program).compile();
  const schedule::PassObserver finished = codegen::pass_timer(options);
  runtime::Code code = codegen::load(compiled);
  finished("link");
  return Kernel(std::make_shared<const runtime::Executable>(
      runtime::Executable{std::move(compiled.signature), std::move(code)}));
}

std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options, Form form) {
  require_cpu(options);
  return codegen::Compilation(ir::Graph(inputs, outputs), options).show(form);
}

}  // namespace texc
