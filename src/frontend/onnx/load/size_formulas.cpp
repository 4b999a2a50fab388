#include "frontend/onnx/load/size_formulas.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/diagnostics.h"
#include "ir/math_function.h"
#include "ir/operator_call.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// The most operations in an extent. A deep network over symbolic images needs about a hundred.
constexpr int max_operations = 1000;

bool fits(const Expr& e, int& room) {
  if (room-- == 0) return false;
  return std::ranges::all_of(e->operands, [&](const Expr& operand) { return fits(operand, room); });
}

/// Requires that `size` is a whole number that `dtype` holds exactly.
Expr held_in(DType dtype, const Expr& size) {
  if (dtype == Int64 || dtype == Bool) return size;
  // Half of a float's whole numbers, so that a quotient of two rounds to no other whole number.
  const int digits = dtype == BFloat16 ? 7 : dtype == Float16 ? 10 : dtype == Float32 ? 23 : 52;
  const Expr most = is_float(dtype) || dtype == UInt64 ? make_index(std::int64_t{1} << digits)
                                                       : cast(max_value(dtype), Int64);
  const Expr least = is_float(dtype) ? -most : cast(min_value(dtype), Int64);
  require(size >= least && size <= most,
          fmt::format("the model computes a shape in {}, which cannot hold {{}}", to_string(dtype)),
          {size});
  return size;
}

[[noreturn]] void fail_not_whole(const Expr& e) {
  throw Error(fmt::format("a shape cannot depend on {}: that is not arithmetic on whole numbers",
                          to_string(e)),
              advice_on(e));
}

Expr rounded_quotient(MathFunction rounding, const Expr& x) {
  // A product with a few binary digits, such as 0.5, is exact.
  constexpr std::int64_t unit = 64;
  const bool is_scaled = x->op == Op::Mul && is_float(x.dtype()) && is_const(x->operands[1]) &&
                         std::abs(number_in(x->operands[1])) < unit &&
                         std::fmod(number_in(x->operands[1]) * unit, 1) == 0;
  if (x->op != Op::Div && !is_scaled) return as_size(x);
  const Expr whole = as_size(x->operands[0]);
  const Expr a = is_scaled ? whole * std::llround(number_in(x->operands[1]) * unit) : whole;
  const Expr b = is_scaled ? make_index(unit) : as_size(x->operands[1]);
  require(b != 0, "the model divides a size by zero", {});
  const Expr down = floordiv(a, b);
  const Expr up = -floordiv(-a, b);
  if (rounding == MathFunction::Trunc) return select((a < 0) == (b < 0), down, up);
  return rounding == MathFunction::Floor ? down : up;
}

Expr in_int64(const Expr& e) {
  const auto operand = [&](std::size_t i) { return as_size(e->operands[i]); };
  switch (e->op) {
    case Op::Abs: return maximum(operand(0), -operand(0));
    case Op::Div: fail_not_whole(e);
    case Op::Math:
      if (math_function(e) != MathFunction::Floor && math_function(e) != MathFunction::Ceil) {
        fail_not_whole(e);
      }
      return rounded_quotient(math_function(e), e->operands[0]);
    case Op::Cast:
      if (e->operands[0].dtype() == Bool) return select(operand(0), 1, 0);
      if (is_integer(e.dtype())) return rounded_quotient(MathFunction::Trunc, e->operands[0]);
      return e.dtype() == Bool ? operand(0) != 0 : operand(0);
    default: {
      std::vector<Expr> operands;
      for (std::size_t i = 0; i < e->operands.size(); ++i) operands.push_back(operand(i));
      return make(e->op, e.dtype() == Bool ? Bool : Int64, std::move(operands));
    }
  }
}

}  // namespace

std::string advice_on(const Expr& e) {
  std::vector<Expr> reads = collect({e}, Op::Read);
  const std::vector<Expr> sizes = collect({e}, Op::Var);
  for (const Expr& size : sizes) {
    if (is_computed_size(size))
      std::ranges::copy(collect(size->variable().source->values, Op::Read),
                        std::back_inserter(reads));
  }
  if (reads.empty())
    return sizes.empty() ? "" : "fix the symbolic sizes, with --size or OnnxOptions::sizes";
  const Tensor source = tensor_of(reads.front());
  if (source.stage()->kind != StageKind::Placeholder) return "";
  return fmt::format("give its value with --in {}=FILE, or in OnnxOptions::arguments",
                     source.name());
}

Expr as_size(const Expr& element) {
  if (element->op == Op::Var) return element;
  if (!is_const(element)) {
    const Expr size = in_int64(element);
    expect_short(size);
    return held_in(element.dtype(), simplify(size));
  }
  if (element.dtype() == Bool || element.dtype() == Int64) return element;
  const double number = number_in(element);
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) fail_not_whole(element);
  return constant(element, Int64);
}

bool seems_equal(const Expr& formula, const Expr& extent) {
  constexpr int trials = 160;
  constexpr int most_digits = 20;
  const std::vector<Expr> sizes = collect({formula, extent}, Op::Var);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a model always loads alike.
  int agreed = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Substitution values;
    for (const Expr& size : sizes)
      values[size] =
          make_index(1 + static_cast<std::int64_t>(random() % (2U << (trial % most_digits))));
    Substituter at_trial(std::move(values));
    const Expr expected = simplify(at_trial(extent));
    if (!is_const(expected) || expected->value <= 0) continue;
    if (!simplify(at_trial(formula)).same_as(expected)) return false;
    ++agreed;
  }
  return agreed > trials / 4;
}

void expect_short(const Expr& e) {
  int room = max_operations;
  if (!fits(e, room)) throw Error("a shape's formula has grown too long", advice_on(e));
}

}  // namespace texc::onnx_io
