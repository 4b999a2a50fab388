#include "measure/random_inputs.h"

#include <algorithm>
#include <limits>
#include <random>

#include "base/byte_count.h"
#include "base/half.h"
#include "measure/index_ranges.h"
#include "measure/sizes.h"

namespace texc::measure {
namespace {

/// The standard fixes this engine's output, but not that of its distributions, so none is used.
using Engine = std::mt19937_64;

/// Integers that index nothing lie within this of 0, so that they fit every type.
constexpr std::int64_t plain_integer_limit = 100;

double uniform(Engine& engine) { return static_cast<double>(engine() >> 11U) * 0x1p-52 - 1; }

template <typename T, typename Draw>
std::span<T> fill(const Array& array, Draw draw) {
  const std::span values(static_cast<T*>(array.data()), byte_count(array) / sizeof(T));
  for (T& value : values) value = static_cast<T>(draw());
  return values;
}

template <typename T>
void fill_integers(const Array& array, const IndexRange* index, Engine& engine) {
  constexpr auto greatest = static_cast<std::int64_t>(std::min<std::uint64_t>(
      std::numeric_limits<T>::max(), std::numeric_limits<std::int64_t>::max()));
  const IndexRange plain{std::is_signed_v<T> ? -plain_integer_limit : 0, plain_integer_limit};
  const IndexRange range = index != nullptr ? *index : plain;
  const std::int64_t most = std::min(range.most, greatest);
  const std::int64_t least = std::min(range.least, most);
  const std::uint64_t choices = static_cast<std::uint64_t>(most - least) + 1;
  const std::span<T> values = fill<T>(array, [&] { return least + engine() % choices; });
  if (!range.sorted || values.empty()) return;
  std::ranges::sort(values);
  values.front() = static_cast<T>(least);
  values.back() = static_cast<T>(most);
}

void fill_randomly(const Array& array, const IndexRange* index, Engine& engine) {
  const auto real = [&] { return uniform(engine); };
  switch (const DType dtype = array.dtype()) {
    case Bool: fill<bool>(array, [&] { return engine() % 2; }); break;
    case Int8: fill_integers<std::int8_t>(array, index, engine); break;
    case Int16: fill_integers<std::int16_t>(array, index, engine); break;
    case Int32: fill_integers<std::int32_t>(array, index, engine); break;
    case Int64: fill_integers<std::int64_t>(array, index, engine); break;
    case UInt8: fill_integers<std::uint8_t>(array, index, engine); break;
    case UInt16: fill_integers<std::uint16_t>(array, index, engine); break;
    case UInt32: fill_integers<std::uint32_t>(array, index, engine); break;
    case UInt64: fill_integers<std::uint64_t>(array, index, engine); break;
    case Float16:
    case BFloat16: fill<std::uint16_t>(array, [&] { return encode_half(dtype, real()); }); break;
    case Float32:
    case Complex64: fill<float>(array, real); break;
    case Float64:
    case Complex128: fill<double>(array, real); break;
  }
}

}  // namespace

std::vector<Array> random_inputs(const Program& program, const Sizes& sizes, std::uint64_t seed,
                                 const std::vector<std::optional<Array>>& given) {
  const ir::Graph graph(program.inputs, program.outputs);
  ir::Substituter with_sizes = size_substituter(graph, sizes);
  const IndexRanges ranges = index_ranges(graph, with_sizes);

  Engine seeds(seed);
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    Engine engine(seeds());
    if (const std::optional<Array> array = i < given.size() ? given[i] : std::nullopt) {
      arrays.push_back(*array);
      continue;
    }
    const Tensor& input = program.inputs[i];
    const auto range = ranges.find(input.stage().get());
    fill_randomly(arrays.emplace_back(input.dtype(), concrete_shape(input, with_sizes)),
                  range != ranges.end() ? &range->second : nullptr, engine);
  }
  return arrays;
}

}  // namespace texc::measure
