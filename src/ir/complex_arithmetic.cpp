#include "ir/complex_arithmetic.h"

#include <algorithm>
#include <limits>

#include "base/diagnostics.h"
#include "ir/typing.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

bool has_complex_type(const Expr& e) { return is_complex(e.dtype()); }

const Expr& re(const Expr& pair) { return pair->operands[0]; }
const Expr& im(const Expr& pair) { return pair->operands[1]; }

/// Smith's method, which divides through by the larger part of `y` and so squares nothing. Parts
/// near the top of the range are halved first, as the sum of two might overflow.
Expr quotient(const Expr& x, const Expr& y) {
  const DType part = re(x).dtype();
  const double greatest =
      part == Float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const Expr largest = maximum(maximum(abs(re(x)), abs(im(x))), maximum(abs(re(y)), abs(im(y))));
  const Expr scale = select(largest > greatest / 2, make_float(part, 0.5), 1);
  const Expr a = re(x) * scale;
  const Expr b = im(x) * scale;

  const Expr mostly_real = abs(re(y)) >= abs(im(y));
  const Expr larger = select(mostly_real, re(y), im(y)) * scale;
  const Expr smaller = select(mostly_real, im(y), re(y)) * scale;
  const Expr ratio = select(larger == 0, 0, smaller / larger);
  const Expr divisor = larger + smaller * ratio;
  return complex(select(mostly_real, a + b * ratio, a * ratio + b) / divisor,
                 select(mostly_real, b - a * ratio, b * ratio - a) / divisor);
}

/// Appends `e`, or its parts if it is a pair.
void append_parts(std::vector<Expr>& list, const Expr& e) {
  if (has_complex_type(e)) {
    list.insert(list.end(), {re(e), im(e)});
  } else {
    list.push_back(e);
  }
}

}  // namespace

std::vector<Expr> ComplexArithmetic::parts(const std::vector<Expr>& list) {
  std::vector<Expr> result;
  for (const Expr& e : list) append_parts(result, (*this)(e));
  return result;
}

std::shared_ptr<const Combiner> ComplexArithmetic::parts(
    const std::shared_ptr<const Combiner>& combiner) {
  const Combiner& old = *combiner;
  const auto holds_complex = [](const std::vector<Expr>& list) {
    return !collect(list, Op::Complex).empty() || std::ranges::any_of(list, has_complex_type);
  };
  if (!holds_complex(old.results) && !holds_complex(old.identity)) return combiner;
  std::shared_ptr<const Combiner>& known = combiners_[combiner];
  if (known == nullptr) {
    known = std::make_shared<const Combiner>(
        Combiner{old.name, ReducerKind::Custom, parts(old.earlier), parts(old.later),
                 parts(old.results), parts(old.identity), old.commutative});
  }
  return known;
}

Expr ComplexArithmetic::rewrite_reduction(const Expr& e) {
  const Reduction old = Reduction::of(e);
  if (old.combiner->kind == ReducerKind::Sum && has_complex_type(e)) {
    // As plain sums, the parts keep the accuracy and the schedules that those get.
    return complex(sum(re(old.sources[0]), old.axes, old.where),
                   sum(im(old.sources[0]), old.axes, old.where));
  }
  Reduction now{parts(old.combiner), old.axes, {}, old.where};
  std::size_t first = 0;
  for (std::size_t i = 0; i < old.sources.size(); ++i) {
    if (std::cmp_equal(i, e->value)) first = now.sources.size();
    append_parts(now.sources, old.sources[i]);
  }
  return has_complex_type(e) ? complex(now.result(first), now.result(first + 1))
                             : now.result(first);
}

Expr ComplexArithmetic::rewrite(const Expr& e) {
  if (e->op == Op::Reduce) return rewrite_reduction(e);
  const std::vector<Expr>& in = e->operands;
  if (!has_complex_type(e) && std::ranges::none_of(in, has_complex_type)) return e;

  const DType part = part_type(e.dtype());
  switch (e->op) {
    case Op::Complex: return e;
    case Op::Real: return re(in[0]);
    case Op::Imag: return im(in[0]);
    case Op::Var:
      return complex(make_variable(name_of(e) + "_real", Variable::Kind::Value, part),
                     make_variable(name_of(e) + "_imag", Variable::Kind::Value, part));
    case Op::Cast:
      return has_complex_type(in[0]) ? complex(cast(re(in[0]), part), cast(im(in[0]), part))
                                     : complex(cast(in[0], part), 0);
    case Op::StopGradient: return in[0];
    case Op::Neg: return complex(-re(in[0]), -im(in[0]));
    case Op::Add: return complex(re(in[0]) + re(in[1]), im(in[0]) + im(in[1]));
    case Op::Sub: return complex(re(in[0]) - re(in[1]), im(in[0]) - im(in[1]));
    case Op::Mul:
      return complex(re(in[0]) * re(in[1]) - im(in[0]) * im(in[1]),
                     re(in[0]) * im(in[1]) + im(in[0]) * re(in[1]));
    case Op::Div: return quotient(in[0], in[1]);
    case Op::Eq: return re(in[0]) == re(in[1]) && im(in[0]) == im(in[1]);
    case Op::Ne: return re(in[0]) != re(in[1]) || im(in[0]) != im(in[1]);
    case Op::Select:
      return complex(select(in[0], re(in[1]), re(in[2])), select(in[0], im(in[1]), im(in[2])));
    default: bug("not an operation on complex numbers");
  }
}

}  // namespace texc::ir
