#include "fuzz/judge/allowed_total.h"

#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

using ir::Op;
using Kind = CombinerForm::Kind;

bool rounds(const Expr& e) {
  return is_inexact(e.dtype()) && ((e->op >= Op::Add && e->op <= Op::Div) || e->op == Op::Math);
}

bool is_polynomial_step(const Expr& e) {
  if (e->op == Op::Div)
    return e->operands[1]->op == Op::Const && ir::number_in(e->operands[1]) != 0;
  return e->op == Op::Var || e->op == Op::Const || e->op == Op::Complex || e->op == Op::Neg ||
         e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul;
}

/// With room for the rounding of this step in any other grouping. That is a rule of thumb, not a
/// proof: an error that the plain order carries through all its steps is taken to be as large as
/// any.
Allowed with_rounding(const Expr& e, const Allowed& a, const Allowed& b, const Allowed& result) {
  constexpr double roundings = 4;
  const double unit = rounding_error(e.dtype());
  const bool is_counting = e->op != Op::Div && e->op != Op::Math && a.real.is_integer() &&
                           b.real.is_integer() && result.real.magnitude() * unit < 1;
  if (is_complex(e.dtype()) || !std::isfinite(result.real.magnitude())) return Allowed::anything();
  if (is_counting) return result;
  const bool adds = e->op == Op::Add || e->op == Op::Sub;
  const double size = adds ? a.real.magnitude() + b.real.magnitude() : result.real.magnitude();
  return {0, within(result.real.low, result.real.high,
                    roundings * unit * size + least_positive(e.dtype()), e.dtype())};
}

}  // namespace

CombinerForm::CombinerForm(const ir::Combiner& of) : combiner(&of) {
  bool is_polynomial = true;
  ir::visit(of.results, [&](const Expr& e) {
    // A product of complex numbers is off by less than three roundings of its magnitude.
    if (rounds(e)) roundings += is_complex(e.dtype()) ? 3 : 1;
    is_polynomial &= is_polynomial_step(e) && is_inexact(e.dtype());
  });
  if (roundings == 0) return;
  kind = of.kind == ir::ReducerKind::Sum ? Kind::Sum
         : is_polynomial                 ? Kind::Polynomial
                                         : Kind::Other;
}

AllowedTotal::AllowedTotal(const CombinerForm& form, const Tuple& initial)
    : form_(&form), totals_(initial) {
  note(initial);
  if (form.kind == Kind::Sum) {
    real_sum_.add(initial[0].real);
    imag_sum_.add(initial[0].imag);
  } else if (form.kind == Kind::Polynomial) {
    for (const Allowed& x : initial) estimates_.push_back(Estimate::of(x));
  }
}

void AllowedTotal::note(const Tuple& operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!is_inexact(form_->combiner->results[i].dtype())) continue;
    for (const Bounds part : {operands[i].real, operands[i].imag}) {
      magnitude_ = std::max(magnitude_, std::isnan(part.low) ? infinity : part.magnitude());
      has_positive_zero_ |= part.holds(0.0);
      has_negative_zero_ |= part.holds(-0.0);
      if (is_float(form_->combiner->results[i].dtype())) break;
    }
  }
}

void AllowedTotal::add(Tuple operands) {
  for (Allowed& x : operands) {
    if (x.product && form_->kind != Kind::Exact) x.real = x.product->unrounded();
    x.product.reset();
  }
  ++steps_;
  if (form_->kind == Kind::Sum) {
    real_sum_.add(operands[0].real);
    imag_sum_.add(operands[0].imag);
    if (const auto& products = operands[0].real_products) {
      for (std::size_t i = 0; i < products->size(); ++i)
        (i < 2 ? real_sum_ : imag_sum_).note_part((*products)[i]);
    }
    return;
  }
  note(operands);
  const std::vector<Expr>& results = form_->combiner->results;
  if (form_->kind == Kind::Polynomial) {
    std::vector<Estimate> later;
    std::vector<Estimate> next;
    for (const Allowed& x : operands) later.push_back(Estimate::of(x));
    for (const Expr& e : results) next.push_back(estimate(e, later));
    estimates_ = std::move(next);
  } else {
    Tuple next;
    for (const Expr& e : results) next.push_back(in_order(e, operands));
    totals_ = std::move(next);
  }
}

Tuple AllowedTotal::result() const {
  const ir::Combiner& combiner = *form_->combiner;
  if (form_->kind == Kind::Sum) {
    const DType part = ir::part_type(combiner.results[0].dtype());
    return {Allowed{0, real_sum_.result(part), imag_sum_.result(part)}};
  }
  Tuple results = totals_;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const DType dtype = combiner.results[i].dtype();
    if (!is_inexact(dtype)) continue;
    Allowed& x = results[i];
    x.product.reset();
    if (form_->kind == Kind::Polynomial && steps_ > 0) x = around(estimates_[i], dtype);
    // Another grouping might overflow, or meet an infinity with a zero, where this one does not.
    if (form_->kind == Kind::Other && !(magnitude_ < std::pow(largest(dtype), 0.25)))
      x = Allowed::anything();
    // An identity may be neutral but for the sign of a zero. That of a real product is neutral.
    const bool keeps_sign = form_->kind == Kind::Exact
                                ? !has_positive_zero_ || !has_negative_zero_
                                : combiner.kind == ir::ReducerKind::Prod && is_float(dtype);
    if (!keeps_sign) x = {0, x.real.with_either_zero(), x.imag.with_either_zero()};
  }
  return results;
}

Allowed AllowedTotal::in_order(const Expr& e, const Tuple& later) const {
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Const) return Allowed::just(e.dtype(), {e->value});
  if (e->op == Op::Var) {
    const int earlier = ir::position(form_->combiner->earlier, e);
    return earlier >= 0 ? totals_[earlier] : later[ir::position(form_->combiner->later, e)];
  }
  const Allowed a = in_order(in[0], later);
  if (e->op == Op::Select || e->op == Op::And || e->op == Op::Or) {
    if (a.is_anything()) return a;
    if (e->op == Op::Select) return in_order(in[a.bits != 0 ? 1 : 2], later);
    return (a.bits != 0) == (e->op == Op::And) ? in_order(in[1], later) : a;
  }
  const Allowed b = in.back().same_as(in[0]) ? a : in_order(in[1], later);
  const Allowed result = apply(*e.operator->(), a, b);
  return rounds(e) ? with_rounding(e, a, b, result) : result;
}

AllowedTotal::Estimate AllowedTotal::Estimate::of(const Allowed& x) {
  if (!std::isfinite(x.real.magnitude()) || !std::isfinite(x.imag.magnitude()))
    return {1, 1, 1, infinity, false, std::isnan(x.real.low)};
  const auto middle = [](Bounds b) { return (static_cast<long double>(b.low) + b.high) / 2; };
  const std::complex<long double> value(middle(x.real), middle(x.imag));
  const long double size = std::abs(value);
  const long double reach = size + (x.real.high - value.real()) + (x.imag.high - value.imag());
  const bool is_integer = x.real.is_integer() && x.imag.is_integer() && !x.real.has_both_signs();
  return {value, size, reach, std::max(reach, 1.0L), is_integer, false};
}

AllowedTotal::Estimate AllowedTotal::estimate(const Expr& e,
                                              const std::vector<Estimate>& later) const {
  if (e->op == Op::Const) return Estimate::of(Allowed::just(e.dtype(), {e->value}));
  if (e->op == Op::Var) {
    const int earlier = ir::position(form_->combiner->earlier, e);
    return earlier >= 0 ? estimates_[earlier] : later[ir::position(form_->combiner->later, e)];
  }
  Estimate a = estimate(e->operands[0], later);
  if (e->op == Op::Neg) {
    a.value = -a.value;
    return a;
  }
  Estimate b = estimate(e->operands[1], later);
  if (e->op == Op::Div) {
    const long double inverse = 1 / b.size;
    b = {1 / b.value.real(), inverse, inverse, std::max(inverse, 1.0L), false, b.is_nan};
  }
  const bool is_integer = a.is_integer && b.is_integer;
  const bool is_nan = a.is_nan || b.is_nan;
  if (e->op == Op::Mul || e->op == Op::Div) {
    // A complex product of real numbers would lose the sign of a zero.
    return {is_float(e.dtype()) ? a.value.real() * b.value.real() : a.value * b.value,
            a.size * b.size,
            a.reach * b.reach,
            a.ceiling * b.ceiling,
            is_integer,
            is_nan};
  }
  if (e->op == Op::Sub) b.value = -b.value;
  if (e->op == Op::Complex) b.value = {0, b.value.real()};
  return {a.value + b.value,     a.size + b.size, a.reach + b.reach,
          a.ceiling + b.ceiling, is_integer,      is_nan};
}

Allowed AllowedTotal::around(const Estimate& estimate, DType dtype) const {
  if (estimate.is_nan && is_float(dtype)) return {0, {std::nan(""), std::nan("")}};
  const long double ceiling = std::ranges::max(estimates_, {}, &Estimate::ceiling).ceiling;
  if (!(ceiling < largest(dtype) / 2)) return Allowed::anything();
  const long double real = estimate.value.real();
  const long double imag = estimate.value.imag();
  const double unit = rounding_error(dtype);
  if (estimate.is_integer && ceiling * unit < 1) {
    return Allowed::just(
        dtype, interpreter::Scalar::of(static_cast<double>(real), static_cast<double>(imag)));
  }
  // What underflows in one step may be magnified by all the others.
  const double roundings = form_->roundings * (steps_ + 1);
  const long double error = estimate.reach - estimate.size +
                            roundings * (unit * estimate.reach + least_positive(dtype) * ceiling) /
                                std::max(1 - roundings * unit, unit);
  return {0, within(real, real, error, dtype),
          is_complex(dtype) ? within(imag, imag, error, dtype) : Bounds()};
}

}  // namespace texc::fuzz
