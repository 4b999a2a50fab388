// Kernels made of the toolkit's own headers. They are right on a GPU, so the simulator must give
// their results and find no fault in them. None of those headers uses `mma` or `ldmatrix`.

#include <filesystem>

#include "codegen/cuda/nvrtc_library.h"
#include "simulator/harness.h"

namespace texc::sim {
namespace {

const std::string kHeaders = TEXC_CUDA_HEADERS;

class SimulatedToolkit : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    if (!std::filesystem::exists(kHeaders + "/cccl/cub")) GTEST_SKIP() << "there is no CUDA 13";
  }

  /// texc's own call of NVRTC gives it no headers.
  static Loaded load(const std::string& source) {
    const codegen::cuda::Nvrtc& api = codegen::cuda::nvrtc();
    codegen::cuda::Nvrtc::Handle unit = nullptr;
    api.check(api.create(&unit, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const auto text = [&](const codegen::cuda::Nvrtc::Result& result) {
      std::size_t size = 0;
      api.check(result.size(unit, &size));
      std::string bytes(size, '\0');
      api.check(result.get(unit, bytes.data()));
      return bytes;
    };
    const std::string toolkit = "-I" + kHeaders;
    const std::string cccl = toolkit + "/cccl";
    const std::array options = {"-arch=compute_80", "--std=c++17", toolkit.c_str(), cccl.c_str()};
    const int status = api.compile(unit, options.size(), options.data());
    api.check(status, text(api.log));
    const std::string ptx = text(api.ptx);
    api.destroy(&unit);
    return Loaded(ptx);
  }
};

TEST_F(SimulatedToolkit, RunsAPipelineOfAsynchronousCopies) {
  const Loaded k = load(R"(
    #include <cuda_pipeline_primitives.h>
    extern "C" __global__ void k(int* out, const int4* in, int steps) {
      __shared__ int4 ring[3][64];
      const int t = threadIdx.x;
      const auto fetch = [&](int step) {
        // The last 4 bytes of each copy are filled with zeros.
        if (step < steps) __pipeline_memcpy_async(&ring[step % 3][t], in + 64 * step + t, 16, 4);
        __pipeline_commit();
      };
      fetch(0);
      fetch(1);
      int sum = 0;
      for (int step = 0; step < steps; ++step) {
        __pipeline_wait_prior(1);
        __syncthreads();
        fetch(step + 2);
        const int4 v = ring[step % 3][63 - t];
        sum += v.x + v.y + v.z + v.w;
      }
      out[t] = sum;
    })");
  constexpr int kSteps = 7;
  const Buffer<int> out(64);
  check(k.run(blocks_of(1, 64), out, Buffer<int>(ascending(256 * kSteps)), kSteps));
  EXPECT_EQ(out.read(), tabulate(64, [](int t) {
              int sum = 0;
              for (int step = 0; step < kSteps; ++step) sum += 3 * (256 * step + 4 * (63 - t) + 1);
              return sum;
            }));
}

TEST_F(SimulatedToolkit, RunsCubsScanWithLookBack) {
  // A sum of this size does not fit in a word with its state, so it is released and acquired.
  const Loaded k = load(R"(
    #include <cub/agent/single_pass_scan_operators.cuh>
    #include <cub/block/block_scan.cuh>
    struct Three { int x[3]; };
    struct Add {
      __device__ Three operator()(Three a, Three b) const {
        return {a.x[0] + b.x[0], a.x[1] + b.x[1], a.x[2] + b.x[2]};
      }
    };
    using States = cub::ScanTileState<Three>;
    using LookBack = cub::TilePrefixCallbackOp<Three, Add, States>;
    using Scan = cub::BlockScan<Three, 64, cub::BLOCK_SCAN_WARP_SCANS>;

    extern "C" __global__ void k(Three* values, unsigned* flags, Three* partial, Three* inclusive,
                                 int tiles) {
      States states;
      states.d_tile_status = flags;
      states.d_tile_partial = partial;
      states.d_tile_inclusive = inclusive;
      if (values == nullptr) return states.InitializeStatus(tiles);
      __shared__ Scan::TempStorage scan;
      __shared__ LookBack::TempStorage look_back;
      Three& place = values[64 * blockIdx.x + threadIdx.x];
      Three value = place;
      if (blockIdx.x == 0) {
        Three total;
        Scan(scan).InclusiveScan(value, value, Add(), total);
        if (threadIdx.x == 0) states.SetInclusive(0, total);
      } else {
        LookBack prefix(states, look_back, Add(), blockIdx.x);
        Scan(scan).InclusiveScan(value, value, Add(), prefix);
      }
      place = value;
    })");
  constexpr int kTiles = 40;
  constexpr int kPadded = kTiles + 32;
  std::vector<int> expected = ascending(3 * 64 * kTiles);
  const Buffer<int> values(expected);
  for (std::size_t i = 3; i < expected.size(); ++i) expected[i] += expected[i - 3];
  const Buffer<unsigned> flags(kPadded);
  const Buffer<int> partial(3 * kPadded, 0);
  const Buffer<int> inclusive(3 * kPadded, 0);
  check(k.run(blocks_of(1, 64), DevicePointer{0}, flags, partial, inclusive, kTiles));
  check(k.run(blocks_of(kTiles, 64), values, flags, partial, inclusive, kTiles));
  EXPECT_EQ(values.read(), expected);
}

}  // namespace
}  // namespace texc::sim
