#include "schedule/quantised/value_range.h"

#include <cmath>
#include <initializer_list>

#include "ir/math_function.h"
#include "ir/typing.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr ValueRange anything{-INFINITY, INFINITY};
/// How many stages one question may look into.
constexpr int most_stages = 16;

ValueRange hull(std::initializer_list<double> ends) { return {std::min(ends), std::max(ends)}; }

class Ranges {
 public:
  explicit Ranges(const Plan& plan) : plan_(plan) {}

  /// A float's leaves NaN out of account.
  ValueRange operator()(const Expr& e) {
    if (const auto known = known_.find(e); known != known_.end()) return known->second;
    const ValueRange whole = ValueRange::of(e.dtype());
    const ValueRange exact = before_wrapping(e);
    return known_[e] = whole.contains(exact) ? exact : whole;
  }

  ValueRange before_wrapping(const Expr& e) {
    if (is_const(e)) return hull({number_in(e)});
    if (e->op == Op::Load) return is_integer(e.dtype()) ? stored(e) : anything;
    if (e->operands.empty()) return anything;
    if (e->op == Op::Select) return either((*this)(e->operands[1]), (*this)(e->operands[2]));

    const ValueRange a = (*this)(e->operands.front());
    const ValueRange b = (*this)(e->operands.back());
    switch (e->op) {
      case Op::Opaque: return a;
      case Op::Min: return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)};
      case Op::Max: return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
      case Op::Math: return is_rounding(math_function(e)) ? rounded(a) : anything;
      case Op::Cast:
        if (!is_integer(e.dtype())) return anything;
        return is_float(e->operands[0].dtype()) ? either(rounded(a), {0, 0}) : a;
      default: return is_integer(e.dtype()) ? of_integers(e->op, a, b) : anything;
    }
  }

 private:
  static ValueRange either(const ValueRange& a, const ValueRange& b) {
    return hull({a.lowest, a.highest, b.lowest, b.highest});
  }
  static ValueRange rounded(const ValueRange& a) {
    return {std::floor(a.lowest), std::ceil(a.highest)};
  }
  static ValueRange product(const ValueRange& a, const ValueRange& b) {
    return hull(
        {a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
  }
  static ValueRange quotient(const ValueRange& a, double least, double greatest) {
    return hull({std::floor(a.lowest / least), std::floor(a.lowest / greatest),
                 std::floor(a.highest / least), std::floor(a.highest / greatest)});
  }

  static ValueRange of_integers(Op op, const ValueRange& a, const ValueRange& b) {
    // The count of a shift is within the type's width, whatever is known of it.
    const double least_power = std::exp2(std::clamp(b.lowest, 0.0, 63.0));
    const double greatest_power = std::exp2(std::clamp(b.highest, 0.0, 63.0));
    if (op == Op::BitAnd && (a.lowest >= 0 || b.lowest >= 0))
      return {0,
              std::min(a.lowest >= 0 ? a.highest : INFINITY, b.lowest >= 0 ? b.highest : INFINITY)};
    if (op == Op::Mod && b.lowest > 0) return {0, b.highest - 1};
    if (std::max(a.magnitude(), op == Op::Shl || op == Op::Shr ? 0 : b.magnitude()) > 0x1p52)
      return anything;
    switch (op) {
      case Op::Neg: return {-a.highest, -a.lowest};
      case Op::Abs: return {0, a.magnitude()};
      case Op::Add: return {a.lowest + b.lowest, a.highest + b.highest};
      case Op::Sub: return {a.lowest - b.highest, a.highest - b.lowest};
      case Op::Mul: return product(a, b);
      case Op::Shl: return product(a, {least_power, greatest_power});
      case Op::Shr: return quotient(a, least_power, greatest_power);
      case Op::FloorDiv: return b.lowest > 0 ? quotient(a, b.lowest, b.highest) : anything;
      case Op::BitOr:
      case Op::BitXor:
        if (a.lowest < 0 || b.lowest < 0) return anything;
        return {0, std::exp2(std::ilogb(std::max({a.highest, b.highest, 1.0})) + 1) - 1};
      default: return anything;
    }
  }

  ValueRange stored(const Expr& load) {
    const std::optional<NestId> producer = plan_.producer(buffer_of(load));
    if (!producer || ++stages_ > most_stages) return anything;
    const Nest& nest = plan_[*producer];
    const bool is_plain = nest.is<Map>() && !nest.is_pinned && nest.values.size() == 1;
    return is_plain ? (*this)(nest.values.front()) : anything;
  }

  const Plan& plan_;
  ExprMap<ValueRange> known_;
  int stages_ = 0;
};

}  // namespace

ValueRange ValueRange::of_bits(int bits, bool is_signed) {
  const double count = std::exp2(bits);
  return is_signed ? ValueRange{-count / 2, count / 2 - 1} : ValueRange{0, count - 1};
}

ValueRange ValueRange::of(DType dtype) {
  if (dtype == Bool) return {0, 1};
  return is_integer(dtype) ? of_bits(8 * static_cast<int>(size_of(dtype)), is_signed_integer(dtype))
                           : anything;
}

ValueRange value_range(const Plan& plan, const Expr& e) { return Ranges(plan)(e); }

bool never_wraps(const Plan& plan, const Expr& e) {
  return ValueRange::of(e.dtype()).contains(Ranges(plan).before_wrapping(e));
}

}  // namespace texc::schedule
