#include "ops/reference.h"

#include <cmath>
#include <random>

#include "support/cuda.h"
#include "support/expected.h"
#include "texc/kernel.h"

namespace texc::test {
namespace {

std::size_t offset_of(const Extents& shape, const Index& at) {
  std::int64_t offset = 0;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    offset = offset * shape[d] + (shape[d] == 1 ? 0 : at[at.size() - shape.size() + d]);
  }
  return static_cast<std::size_t>(offset);
}

enum class Mode : std::uint8_t { Fixed, Symbolic, Compiled };

/// Each extent gets a size of its own, but for 1, which broadcasts only as a constant.
std::vector<Array> evaluate(std::string_view op, const std::vector<Values>& values,
                            const Attributes& attributes, Mode mode) {
  // gather_nd and scatter_nd take a rank from the last extent of their indices.
  const bool symbolic = mode != Mode::Fixed && !op.ends_with("_nd");
  std::vector<Tensor> inputs;
  std::vector<Array> arrays;
  for (const Values& value : values) {
    const std::string name(1, static_cast<char>('A' + inputs.size()));
    Shape shape;
    for (const std::int64_t extent : value.shape) {
      shape.push_back(symbolic && extent != 1 ? var(name + std::to_string(shape.size())) : extent);
    }
    inputs.push_back(placeholder(shape, value.dtype, name));
    arrays.push_back(value.array());
  }
  const std::vector<Tensor> outputs = apply_operator(op, inputs, attributes, {"Y"});
  const std::vector<View> arguments(arrays.begin(), arrays.end());
  if (mode != Mode::Compiled) return interpret(inputs, outputs, arguments);

  // Every other kernel has its sizes compiled in, which halves the time for covering both ways.
  static bool dynamic = false;
  dynamic = !dynamic;
  BuildOptions options{.target = tested_device()};
  if (!dynamic) options.sizes = solve_sizes(inputs, outputs, arguments);
  return run_from_host(build(inputs, outputs, options), arguments);
}

}  // namespace

double& Values::operator[](const Index& at) { return numbers.at(offset_of(shape, at)); }
double Values::operator()(const Index& at) const { return numbers.at(offset_of(shape, at)); }

void for_each_index(const Extents& shape, const std::function<void(const Index&)>& f) {
  Index at(shape.size());
  const std::function<void(std::size_t)> loop = [&](std::size_t d) {
    if (d == shape.size()) return f(at);
    for (at[d] = 0; at[d] < shape[d]; ++at[d]) loop(d + 1);
  };
  loop(0);
}

Values tabulated(DType dtype, const Extents& shape, const std::function<double(const Index&)>& f) {
  Values values{dtype, shape, {}};
  for_each_index(shape, [&](const Index& at) { values.numbers.push_back(f(at)); });
  return values;
}

double total(const Extents& shape, const std::function<double(const Index&)>& f) {
  double result = 0;
  for_each_index(shape, [&](const Index& at) { result += f(at); });
  return result;
}

Values random_values(DType dtype, const Extents& shape, double lo, double hi) {
  static std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats.
  if (dtype == Bool || is_unsigned_integer(dtype)) lo = std::max(lo, 0.0);
  if (dtype == Bool) hi = 1;
  const double steps = is_float(dtype) ? 4 : 1;
  std::uniform_int_distribution<int> draw(static_cast<int>(std::ceil(lo * steps)),
                                          static_cast<int>(hi * steps));
  return tabulated(dtype, shape, [&](const Index&) { return draw(random) / steps; });
}

::testing::AssertionResult gives(std::string_view op, const std::vector<Values>& inputs,
                                 const Attributes& attributes,
                                 const std::vector<Values>& expected) {
  for (const auto& [mode, name] :
       {std::pair(Mode::Fixed, "fixed"), std::pair(Mode::Symbolic, "symbolic"),
        std::pair(Mode::Compiled, "compiled")}) {
    const std::vector<Array> results = evaluate(op, inputs, attributes, mode);
    if (results.size() != expected.size()) {
      return ::testing::AssertionFailure() << op << " gives " << results.size() << " results";
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      auto agrees = arrays_agree(results[i], expected[i].array(), rounding_of(expected[i].dtype));
      if (!agrees)
        return agrees << " (" << op << ", " << to_string(inputs[0].dtype) << ", " << name << ")";
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult gives(std::string_view op, const std::vector<Values>& inputs,
                                 const Attributes& attributes, const Values& expected) {
  return gives(op, inputs, attributes, std::vector{expected});
}

std::string refusal(std::string_view op, const std::vector<Values>& inputs,
                    const Attributes& attributes) {
  const std::string fixed = error_of([&] { evaluate(op, inputs, attributes, Mode::Fixed); });
  const std::string symbolic = error_of([&] { evaluate(op, inputs, attributes, Mode::Symbolic); });
  return symbolic.starts_with(fixed) ? fixed : fixed + " | " + symbolic;
}

}  // namespace texc::test
