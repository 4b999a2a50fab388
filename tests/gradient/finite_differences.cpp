#include "gradient/finite_differences.h"

#include <numeric>
#include <random>

#include "ir/graph.h"
#include "support/arrays.h"
#include "support/cuda.h"
#include "support/expected.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

constexpr double step = 1e-6;
constexpr Tolerance difference_error{1e-6, 1e-6};

Sizes sizes_of(const Program& program) {
  const Sizes known{{"n", 4}, {"m", 5}, {"l", 3}};
  Sizes used;
  for (const Expr& size : ir::Graph(program.inputs, program.outputs).sizes) {
    used[ir::name_of(size)] = known.at(ir::name_of(size));
  }
  return used;
}

std::vector<Array> random_inputs(const Program& program) {
  std::vector<Tensor> blanks;
  blanks.reserve(program.inputs.size());
  for (const Tensor& input : program.inputs) {
    blanks.push_back(compute(axes_of(input.shape()), constant(0, Float64), "blank"));
  }
  std::vector<Array> arrays = interpret({}, blanks, {}, sizes_of({{}, blanks}));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats.
  for (const Array& array : arrays) {
    for (double& x : array.values<double>()) x = std::uniform_real_distribution(0.1, 0.9)(random);
  }
  return arrays;
}

::testing::AssertionResult agrees(const Program& forward, const Program& backward, bool compiled) {
  const std::vector<Array> arrays = random_inputs(backward);
  const std::vector<View> views(arrays.begin(), arrays.end());
  const std::size_t count = forward.inputs.size();
  const Sizes sizes = sizes_of(forward);
  const auto objective = [&] {
    double total = 0;
    const Array* seed = &arrays[count];
    for (const Array& y :
         interpret(forward.inputs, forward.outputs, std::span(views).first(count), sizes)) {
      const std::span<double> weights = (seed++)->values<double>();
      total = std::inner_product(weights.begin(), weights.end(), y.values<double>().begin(), total);
    }
    return total;
  };

  std::vector<std::vector<Array>> runs{
      interpret(backward.inputs, backward.outputs, views, sizes_of(backward))};
  if (compiled) {
    const Kernel kernel = build(backward.inputs, backward.outputs, {.target = tested_device()});
    runs.push_back(run_from_host(kernel, views, sizes_of(backward)));
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Array expected = Array::copy_of(arrays[i]);
    for (std::int64_t e = 0; e < expected.size(); ++e) {
      double& x = arrays[i].values<double>()[e];
      const double original = std::exchange(x, x + step);
      const double above = objective();
      x = original - step;
      expected.values<double>()[e] = (above - objective()) / (2 * step);
      x = original;
    }
    for (const std::vector<Array>& run : runs) {
      auto result = arrays_agree(run[i], expected, difference_error);
      if (!result)
        return result << " in " << backward.outputs[i].name()
                      << (&run == runs.data() ? "" : ", compiled");
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace

Program backward_of(const Program& forward) {
  std::vector<Tensor> seeds;
  seeds.reserve(forward.outputs.size());
  for (const Tensor& output : forward.outputs) {
    seeds.push_back(placeholder(output.shape(), output.dtype(), "seed_" + output.name()));
  }
  Program backward{forward.inputs, gradient(forward.outputs, forward.inputs, seeds)};
  backward.inputs.insert(backward.inputs.end(), seeds.begin(), seeds.end());
  return backward;
}

::testing::AssertionResult differentiates(std::string_view text, Check check) {
  try {
    Program program = parse_program(text);
    for (int order = 1; order <= check.order; ++order) {
      const Program backward = backward_of(program);
      auto result = agrees(program, backward, check.compiled && order == 1);
      if (!result) return result << ", at order " << order << " of\n" << text;
      program = backward;
    }
  } catch (const std::exception& error) {
    return ::testing::AssertionFailure() << error.what() << "\nin\n" << text;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace texc::test
