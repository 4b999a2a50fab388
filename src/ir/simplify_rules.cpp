#include "ir/simplify_rules.h"

#include <array>
#include <cmath>

#include "ir/integer_ops.h"
#include "ir/typing.h"

namespace texc::ir {
namespace {

const Expr& first(const Expr& e) { return e->operands[0]; }
const Expr& second(const Expr& e) { return e->operands[1]; }
const Expr& third(const Expr& e) { return e->operands[2]; }

/// A constant integer or bool.
bool is_exact(const Expr& e) { return is_const(e) && !is_float(e.dtype()); }

/// Whether a constant operand of an `and` or an `or` settles its result.
bool decides(const Expr& operand, const Expr& e) {
  return operand->value == (e->op == Op::Or ? 1 : 0);
}

constexpr std::array rules{
    Rule{"not true = false",
         {Op::Not},
         [](const Expr& e) { return is_const(first(e)); },
         [](const Expr& e) { return make_const(e->type, first(e)->value == 0 ? 1 : 0); }},
    Rule{"not not a = a",
         {Op::Not},
         [](const Expr& e) { return first(e)->op == Op::Not; },
         [](const Expr& e) { return first(first(e)); }},
    Rule{"not (a == b) = a != b",
         {Op::Not},
         [](const Expr& e) { return first(e)->op == Op::Eq || first(e)->op == Op::Ne; },
         [](const Expr& e) {
           return make(first(e)->op == Op::Eq ? Op::Ne : Op::Eq, e->type, first(e)->operands);
         }},
    // With a NaN, both are false.
    Rule{"not (a < b) = b <= a",
         {Op::Not},
         [](const Expr& e) {
           const Expr& order = first(e);
           return (order->op == Op::Lt || order->op == Op::Le) && !is_float(first(order).dtype());
         },
         [](const Expr& e) {
           const Expr& order = first(e);
           return make(order->op == Op::Lt ? Op::Le : Op::Lt, e->type,
                       {second(order), first(order)});
         }},

    Rule{"true and a = a",
         {Op::And, Op::Or},
         [](const Expr& e) { return is_const(first(e)); },
         [](const Expr& e) { return decides(first(e), e) ? first(e) : second(e); }},
    Rule{"a and false = false",
         {Op::And, Op::Or},
         [](const Expr& e) { return is_const(second(e)); },
         [](const Expr& e) { return decides(second(e), e) ? second(e) : first(e); }},
    Rule{"a and a = a",
         {Op::And, Op::Or},
         [](const Expr& e) { return first(e).same_as(second(e)); },
         [](const Expr& e) { return first(e); }},
    Rule{"select(true, a, b) = a",
         {Op::Select},
         [](const Expr& e) { return is_const(first(e)); },
         [](const Expr& e) { return first(e)->value != 0 ? second(e) : third(e); }},
    // A condition that checks an index must stay.
    Rule{"select(c, a, a) = a",
         {Op::Select},
         [](const Expr& e) { return second(e).same_as(third(e)) && !first(e)->needs_guard; },
         [](const Expr& e) { return second(e); }},

    Rule{"opaque(1.5) = 1.5",
         {Op::Opaque},
         [](const Expr& e) { return is_const(first(e)) && !is_integer(e.dtype()); },
         [](const Expr& e) { return first(e); }},
    Rule{"uint8(257) = 1",
         {Op::Cast},
         [](const Expr& e) {
           return is_exact(first(e)) && !is_float(e.dtype()) && !is_complex(e.dtype());
         },
         [](const Expr& e) { return make_const(e->type, first(e)->value); }},
    // Within 2^53 a double holds the integer, so it is rounded only once.
    Rule{"float32(3) = 3.0",
         {Op::Cast},
         [](const Expr& e) {
           return is_exact(first(e)) && is_float(e.dtype()) &&
                  std::abs(number_in(first(e))) < 0x1p53;
         },
         [](const Expr& e) { return make_float(e->type, number_in(first(e))); }},
    Rule{"-(3) = -3",
         {Op::Neg},
         [](const Expr& e) { return is_exact(first(e)); },
         [](const Expr& e) {
           return make_const(e->type, fold_integers(Op::Sub, e.dtype(), 0, first(e)->value));
         }},
    Rule{"2 + 3 = 5",
         {Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::Mod, Op::Min, Op::Max, Op::BitAnd, Op::BitOr,
          Op::BitXor, Op::Shl, Op::Shr, Op::Eq, Op::Ne, Op::Lt, Op::Le},
         [](const Expr& e) { return is_exact(first(e)) && is_const(second(e)); },
         [](const Expr& e) {
           return make_const(
               e->type, fold_integers(e->op, first(e).dtype(), first(e)->value, second(e)->value));
         }},
};

}  // namespace

std::span<const Rule> simplify_rules() { return rules; }

Expr apply_rules(const Expr& e) {
  for (const Rule& rule : rules) {
    if (rule.ops.contains(e->op) && rule.applies(e)) return rule.result(e);
  }
  return e;
}

}  // namespace texc::ir
