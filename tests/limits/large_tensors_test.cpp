// Tensors of more than 2^31 elements, and shapes that overflow.

#include <sys/mman.h>

#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

constexpr std::int64_t rows = 65'537;
constexpr std::int64_t columns = 32'771;
constexpr std::int64_t elements = rows * columns;
static_assert(elements > std::int64_t{1} << 31);

/// Zeros that take no memory until they are written.
Array zeros(List<std::int64_t> shape) {
  void* const memory = mmap(nullptr, elements, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const std::shared_ptr<void> owner(memory, [](void* pages) { munmap(pages, elements); });
  return {View(memory, Int8, shape), owner};
}

Kernel built(std::string_view text, const Sizes& sizes = {}) {
  const Program program = parse_program(text);
  return build(program.inputs, program.outputs, {.sizes = sizes});
}

TEST(LargeTensors, AreGatheredFrom) {
  const Array X = zeros({rows, columns});
  X.values<std::int8_t>().back() = 7;
  const std::array<std::int32_t, 2> ids{0, rows - 1};
  for (const Sizes& sizes : {Sizes{}, Sizes{{"n", rows}, {"m", columns}}}) {
    const Kernel kernel = built(R"(
        placeholder X: int8[n, m]
        placeholder ids: int32[2]
        compute Y[e: 2] = sum(X[ids[e], j], axis=j: 0..m)
        output Y)",
                                sizes);
    const Array Y = kernel.run({X, view(ids.data(), {2})})[0];
    EXPECT_TRUE(std::ranges::equal(Y.values<std::int8_t>(), std::array{0, 7}));
  }
}

// This takes 5 GB, so it runs only with --gtest_also_run_disabled_tests.
TEST(LargeTensors, DISABLED_AreReadAndWrittenInFull) {
  const auto element = [](std::int64_t at) { return static_cast<std::int8_t>(at % 101); };
  const Array X = zeros({rows, columns});
  const std::span<std::int8_t> x = X.values<std::int8_t>();
  std::int8_t* const data = x.data();
  std::int64_t total = 127 - element(elements - 5);
  for (std::int64_t at = 0; at < elements; ++at) total += data[at] = element(at);
  data[elements - 5] = 127;

  for (const Sizes& sizes : {Sizes{}, Sizes{{"n", rows}, {"m", columns}}}) {
    const Kernel kernel = built(R"(
        placeholder X: int8[n, m]
        compute T[j: m, i: n] = X[i, j] - 1
        compute total[] = sum(int64(X[i, j]), axis=(i: 0..n, j: 0..m))
        compute peak[] = argmax(X[k // m, k % m], axis=k: 0..n * m)
        output T, total, peak)",
                                sizes);
    const std::vector<Array> results = kernel.run({X});
    EXPECT_EQ(results[1].values<std::int64_t>()[0], total);
    EXPECT_EQ(results[2].values<std::int64_t>()[0], elements - 5);
    const std::int8_t* t = results[0].values<std::int8_t>().data();
    std::int64_t wrong = 0;
    for (std::int64_t j = 0; j < columns; ++j) {
      for (std::int64_t at = j; at < elements; at += columns)
        wrong += *t++ != (at == elements - 5 ? 127 : at % 101) - 1 ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0);
  }
}

}  // namespace
}  // namespace texc::test
