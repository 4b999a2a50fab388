#include "cuda_runtime/handmade.h"

#include "codegen/cuda/nvrtc.h"
#include "driver/gpu_compilation.h"

namespace texc::test {

using runtime::Term;

Handmade::Handmade(const std::string& source) {
  program.terms.push_back({Term::Op::Size});
  program.first_constant = 2;
  program.source = R"(
    #define KERNEL extern "C" __global__ void
    #define EACH(i) \
      for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    struct Fault { int claimed; int message; long long values[31]; };

    KERNEL increment(const float* x, float* y, long long n) {
      const bool aligned = ((unsigned long long)x | (unsigned long long)y) % 16 == 0;
      EACH(i) y[i] = aligned ? x[i] + 1 : -999;
    }
  )" + source;
}

Handmade::Formula Handmade::constant(std::int64_t value) {
  program.terms.push_back({Term::Op::Constant, {}, value});
  return program.terms.size() - 1;
}

Handmade::Formula Handmade::apply(Term::Op op, Formula x, Formula y) {
  program.terms.push_back({op, {x, y, x}});
  return program.terms.size() - 1;
}

runtime::cuda::Launch Handmade::launch(std::string function, std::vector<BufferId> buffers) {
  const Formula blocks =
      apply(Term::Op::FloorDiv, apply(Term::Op::Add, n, constant(31)), constant(32));
  return {.function = std::move(function),
          .grid = {blocks, constant(1), constant(1)},
          .block = {32, 1, 1},
          .buffers = std::move(buffers),
          .scalars = {n}};
}

Handmade::BufferId Handmade::add_scratch() {
  const BufferId buffer = 2 + constants.size() + program.scratch_buffers++;
  add(runtime::cuda::Allocate{buffer, apply(Term::Op::Mul, n, constant(4))});
  return buffer;
}

Kernel Handmade::kernel() const {
  const runtime::Signature signature{.sizes = {{"n"}},
                                     .terms = {{Term::Op::Size}},
                                     .inputs = {{"A", Float32, {{n, "n"}}}},
                                     .outputs = {{"B", Float32, {{n, "n"}}}},
                                     .in_place = {{0, 0}},
                                     .device = Device::Cuda};
  return Kernel(std::make_shared<runtime::Executable>(
      driver::link_cuda({{signature, constants, host_calls}, program},
                        codegen::cuda::compile(program.source, architecture).image)));
}

Kernel increment_kernel() {
  Handmade handmade;
  handmade.add(handmade.launch("increment", {Handmade::a, Handmade::b}));
  return handmade.kernel();
}

}  // namespace texc::test
