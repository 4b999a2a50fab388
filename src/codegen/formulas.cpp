#include "codegen/formulas.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"

namespace texc::codegen {

using ir::Op;
using runtime::Formula;
using runtime::Term;

Formulas::Formulas(const std::vector<Expr>& sizes, std::vector<Term>& terms) : terms_(terms) {
  for (const Expr& size : sizes) done_[size] = push({Term::Op::Size});
}

bool Formulas::accepts(const Expr& e) const {
  using enum Op;
  constexpr std::array known{Const, Neg, Abs,    Add, Sub,    Mul,    FloorDiv, Mod, Min,
                             Max,   And, BitAnd, Or,  BitOr,  BitXor, Shl,      Shr, Eq,
                             Ne,    Lt,  Le,     Not, Select, Opaque, Cast};
  bool is_accepted = true;
  ir::visit({e}, [&](const Expr& part) {
    is_accepted &= (part.dtype() == Int64 || part.dtype() == Bool) &&
                   (done_.contains(part) || std::ranges::count(known, part->op) > 0);
  });
  return is_accepted;
}

Formula Formulas::operator()(const Expr& e) {
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  const Formula formula = translate(e);
  return done_[e] = formula;
}

Formula Formulas::translate(const Expr& e) {
  const std::vector<Expr>& x = e->operands;
  const Expr zero = ir::make_index(0);
  switch (e->op) {
    case Op::Const: return push({Term::Op::Constant, {}, e->value});
    case Op::Neg: return apply(Term::Op::Sub, {zero, x[0]});
    case Op::Abs: return apply(Term::Op::Max, {x[0], -x[0]});
    case Op::Add: return apply(Term::Op::Add, x);
    case Op::Sub: return apply(Term::Op::Sub, x);
    case Op::Mul: return apply(Term::Op::Mul, x);
    case Op::FloorDiv: return apply(Term::Op::FloorDiv, x);
    case Op::Mod: return apply(Term::Op::Mod, x);
    case Op::Min: return apply(Term::Op::Min, x);
    case Op::Max: return apply(Term::Op::Max, x);
    case Op::And:
    case Op::BitAnd: return apply(Term::Op::BitAnd, x);
    case Op::Or:
    case Op::BitOr: return apply(Term::Op::BitOr, x);
    case Op::BitXor: return apply(Term::Op::BitXor, x);
    case Op::Shl: return apply(Term::Op::Shl, x);
    case Op::Shr: return apply(Term::Op::Shr, x);
    case Op::Eq: return apply(Term::Op::Equal, x);
    case Op::Ne: return apply(Term::Op::Equal, {x[0] == x[1], zero});
    case Op::Lt: return apply(Term::Op::Less, x);
    case Op::Le: return apply(Term::Op::Equal, {x[1] < x[0], zero});
    case Op::Not: return apply(Term::Op::Equal, {x[0], zero});
    case Op::Select: return apply(Term::Op::Select, x);
    case Op::Opaque: return (*this)(x[0]);
    case Op::Cast: return (*this)(e.dtype() == Bool ? x[0] != zero : x[0]);
    default: bug("not arithmetic on sizes");
  }
}

Formula Formulas::apply(Term::Op op, const std::vector<Expr>& operands) {
  Term term{op};
  for (std::size_t i = 0; i < term.operands.size(); ++i) {
    term.operands[i] = (*this)(operands[i < operands.size() ? i : 0]);
  }
  return push(term);
}

Formula Formulas::push(const Term& term) {
  terms_.push_back(term);
  return static_cast<Formula>(terms_.size() - 1);
}

}  // namespace texc::codegen
