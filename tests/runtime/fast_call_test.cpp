#include "runtime/fast_call.h"

#include <gtest/gtest.h>

#include <random>

#include "driver/signature_of.h"
#include "runtime/binding.h"
#include "texc/error.h"
#include "texc/program.h"

namespace texc::runtime {
namespace {

std::vector<std::int64_t> sizes_seen;

TEST(FastCall, AcceptsOnlyWhatBindingDoesAndFindsTheSameSizes) {
  const Program program = parse_program(R"(
placeholder A: int16[n, 2]
placeholder B: int16[m, k]
let C = add(A, B)
compute D[i: n + m - 1] = int16(i)
output C, D)");
  const Signature signature = driver::signature_of({program.inputs, program.outputs}, {{"k", 2}});
  const FastCall fast(signature);
  const Code code{[](texc_runtime*, void* const*, const std::int64_t* sizes) {
    sizes_seen.assign(sizes, sizes + 3);
    return 0;
  }};

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto rarely = [&] { return random() % 40 == 0; };
  alignas(16) std::array<char, 256> memory{};
  const auto near = [&](std::vector<std::int64_t> shape) {
    if (rarely()) shape.push_back(1);
    for (std::int64_t& extent : shape)
      extent = std::max<std::int64_t>(extent + (rarely() ? 1 : 0), 0);
    char* data = rarely() ? nullptr : &memory[random() % 100 * 2 + (rarely() ? 1 : 0)];
    const DType dtype = rarely() ? UInt16 : Int16;
    if (rarely()) return View(static_cast<const void*>(data), dtype, shape);
    return View(data, dtype, shape, std::vector<std::int64_t>(rarely() ? shape.size() : 0),
                rarely() ? Device::Cuda : Device::Cpu);
  };

  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const auto n = static_cast<std::int64_t>(random() % 4);
    const std::int64_t m = n + (rarely() ? 1 : 0);
    std::vector inputs{near({n, 2}), near({m, 2})};
    std::vector outputs{near({n, 2}), near({n + m - 1})};
    if (rarely()) (random() % 2 == 0 ? inputs : outputs).pop_back();
    if (!fast.run(code, inputs, outputs)) continue;
    ++accepted;
    try {
      const Binding binding(signature, inputs, outputs, {});
      EXPECT_EQ(sizes_seen, std::vector(binding.sizes(), binding.sizes() + 3));
    } catch (const Error& error) {
      FAIL() << "trial " << trial << " is accepted, but " << error.what();
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace texc::runtime
