// Calls that the host captures in a CUDA graph.

#include <gtest/gtest.h>

#include "cuda_runtime/handmade.h"
#include "runtime/cuda/gpu.h"
#include "support/errors.h"
#include "support/simulator.h"
#include "texc/ops.h"

namespace texc::test {
namespace {

using runtime::cuda::ContextScope;
using runtime::cuda::Gpu;

class CudaGraphs : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    context_.emplace(Gpu::at(0).context());
    call_driver("cuStreamCreate", &stream_, 1U);
  }
  void TearDown() override {
    end_graph();
    if (stream_ != nullptr) call_driver("cuStreamDestroy_v2", stream_);
  }

  /// Makes an executable graph of what `work` queues. That fails if the capture has been spoiled.
  void capture(const std::function<void()>& work) {
    cuda::synchronize();
    const cuda::StreamScope scope(stream_);
    void* graph = nullptr;
    call_driver("cuStreamBeginCapture_v2", stream_, 0);
    work();
    call_driver("cuStreamEndCapture", stream_, &graph);
    call_driver("cuGraphInstantiateWithFlags", &executable_, graph, 0ULL);
    call_driver("cuGraphDestroy", graph);
  }

  void replay() const {
    call_driver("cuGraphLaunch", executable_, stream_);
    call_driver("cuStreamSynchronize", stream_);
  }

  void end_graph() {
    if (executable_ != nullptr) call_driver("cuGraphExecDestroy", std::exchange(executable_, {}));
  }

  /// B = A + 1, by way of a constant's element and with a checked index.
  static Kernel lookup() {
    const Tensor A = placeholder({2}, Float32, "A");
    const Tensor next = constant(array_of(Float32, {4}, {1, 2, 3, 4}), "next");
    const auto element = [&](const Expr& i) { return next(cast(A(i), Int64)); };
    return build({A}, {compute(A.shape(), element, "B")}, {.target = Device::Cuda});
  }

 private:
  std::optional<ContextScope> context_;
  void* stream_ = nullptr;
  void* executable_ = nullptr;
};

TEST_F(CudaGraphs, ReplayCallsWithScratchMemoryAndStrides) {
  Handmade handmade;
  const auto scratch = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {Handmade::a, scratch}));
  handmade.add(handmade.launch("increment", {scratch, Handmade::b}));
  const Kernel kernel = handmade.kernel();
  const Array data = on_device({0, 10, 20});
  const View ends = part_of(data, 0, {2}, {2});
  const auto call = [&] { kernel({ends}, {ends}); };
  call();
  if (Gpu::at(0).pool() == nullptr) {
    return capture([&] { EXPECT_TRUE(refuses(call, {"CUDA graph", "no memory pools"})); });
  }
  capture(call);
  EXPECT_EQ(on_host(data), (Numbers{2, 10, 22}));
  replay();
  replay();
  EXPECT_EQ(on_host(data), (Numbers{6, 10, 26}));
}

TEST_F(CudaGraphs, KeepAKernelThatTheHostHasDropped) {
  const Array input = on_device({0, 3});
  const Array output = on_device({0, 0});
  const cuda::CallScope asserting({.on_fault = cuda::OnFault::Assert});
  const auto allocations = [] {
    cuda::synchronize();
    cuda::synchronize();  // This frees what the first has released.
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    return on_simulator() ? TEXC_SIM_FIND(library, texc_sim_live_allocations)() : 0;
  };
  const std::uint64_t before = allocations();
  {
    const Kernel kernel = lookup();
    kernel({input}, {output});
    capture([&] { kernel({input}, {output}); });
  }
  cuda::copy(array_of(Float32, {2}, {2, 1}), input);
  cuda::synchronize();
  replay();
  EXPECT_EQ(on_host(output), (Numbers{3, 2}));
  end_graph();
  EXPECT_EQ(allocations(), before);
}

TEST_F(CudaGraphs, KeepTheNumbersOfAnOperatorThatItsCacheHasDropped) {
  const Array input = on_device({1, 9});
  const Array output = on_device({0, 0});
  const auto clip = [&](double bound) {
    call_operator("clip", {input}, {output}, {{"max", bound}});
  };
  clip(2.5);
  capture([&] { clip(2.5); });
  for (int i = 0; i < 300; ++i) clip(i + 3.5);
  cuda::synchronize();
  replay();
  EXPECT_EQ(on_host(output), (Numbers{1, 2.5}));
}

TEST_F(CudaGraphs, RefuseWhatNeedsTheHostAndGoOnCapturing) {
  const Kernel warm = increment_kernel();
  const Kernel cold = increment_kernel();
  const Kernel checking = lookup();
  Handmade handmade;
  handmade.host_calls = {{[](List<View>, List<View>) {}, {{Float32, 1}}, {}}};
  handmade.add(runtime::cuda::CallHost{0, {Handmade::a}, {Handmade::n}});
  const Kernel with_extern = handmade.kernel();
  const Array data = on_device({1, 2});
  const Array other = on_device({0, 0});
  for (const Kernel* kernel : {&warm, &checking, &with_extern}) (*kernel)({data}, {other});

  capture([&] {
    EXPECT_TRUE(refuses([&] { cold({data}, {other}); }, {"first call", "before the capture"}));
    EXPECT_TRUE(refuses([&] { checking({data}, {other}); }, {"CUDA graph", "OnFault::Assert"}));
    EXPECT_TRUE(refuses([&] { with_extern({data}, {other}); }, {"CUDA graph", "extern stage"}));
    EXPECT_TRUE(refuses([&] { warm.run({data}); }, {"CUDA graph", "pass the outputs"}));
    EXPECT_TRUE(refuses([&] { on_device({1}); }, {"CUDA graph"}));
    EXPECT_TRUE(refuses([&] { cuda::copy(Array(Float32, {2}), other); }, {"CUDA graph"}));
    EXPECT_TRUE(refuses([&] { on_host(data); }, {"CUDA graph"}));
    EXPECT_TRUE(refuses(cuda::synchronize, {"CUDA graph"}));
    warm({data}, {data});
  });
  replay();
  EXPECT_EQ(on_host(data), (Numbers{2, 3}));
}

}  // namespace
}  // namespace texc::test
