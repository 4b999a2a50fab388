// What needs a guard is emitted within each side of a select that uses it. In a chain of selects
// whose sides both use the one before, the code would double with each link. So such a part is
// computed ahead, in just the cases in which a side would reach it:
//
//     select(a, select(b, t, 0), t)   ->   let u = select(select(a, b, true), t, 0)
//                                          select(a, select(b, u, 0), u)
//
// The condition is made to depend on `u`, as the back ends reuse what a condition has computed.

#include "ir/walk.h"
#include "lower/loops/passes.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// A part with fewer branches than this is simply emitted twice.
constexpr double many_branches = 16;

/// The condition under which computing an expression computes one part of it.
class Reach {
 public:
  explicit Reach(const Expr& part) : known_{{part, Expr(true)}} {}

  Expr operator()(const Expr& e) {
    if (!e->needs_guard) return false;
    if (const auto known = known_.find(e); known != known_.end()) return known->second;
    const std::vector<Expr>& in = e->operands;
    Expr reaches = false;
    if (is_choice(e)) {
      const Expr if_true = e->op == Op::Or ? Expr(false) : (*this)(in[1]);
      const Expr if_false = e->op == Op::And ? Expr(false) : (*this)(in.back());
      reaches = either((*this)(in[0]),
                       if_true.same_as(if_false) ? if_true : select(in[0], if_true, if_false));
    } else {
      for (const Expr& operand : in) reaches = either(reaches, (*this)(operand));
    }
    return known_[e] = reaches;
  }

 private:
  static Expr either(const Expr& a, const Expr& b) {
    if (is_const(a, 1) || is_const(b, 0)) return a;
    return is_const(a, 0) || is_const(b, 1) ? b : a || b;
  }

  Substitution known_;
};

class Sharer {
 public:
  Expr operator()(Expr choice) {
    if (choice->op != Op::Select) return choice;
    for (ExprSet settled;;) {
      const Expr part = shared_part(choice, settled);
      if (!part.defined()) return choice;
      settled.insert(part);
      Reach reach(part);
      if (is_const(reach(choice->operands[0]), 1)) continue;

      const Expr ahead =
          make(Op::Opaque, part->type, {select(reach(choice), part, make_const(part->type, 0))});
      settled.insert(ahead);
      Rewriter reuse([&](const Expr& e) { return e.same_as(part) ? ahead : e; });
      const std::vector<Expr> in = choice->operands;
      choice = select(select(ahead != make_const(part->type, 0), in[0], in[0]), reuse(in[1]),
                      reuse(in[2]));
    }
  }

 private:
  /// How many branches `e` has if each use of a part gets its own copy.
  double branches_in(const Expr& e) {
    if (!e->needs_guard) return 0;
    if (const auto known = branches_.find(e); known != branches_.end()) return known->second;
    double count = e->op == Op::Select ? 1 : 0;
    for (const Expr& operand : e->operands) count += branches_in(operand);
    return branches_[e] = count;
  }

  /// Adds the parts of `e` with many branches to `parts`, outer ones first.
  void list_parts(const Expr& e, ExprSet& seen, std::vector<Expr>& parts) {
    if (branches_in(e) < many_branches || !seen.insert(e).second) return;
    parts.push_back(e);
    for (const Expr& operand : e->operands) list_parts(operand, seen, parts);
  }

  /// An outermost part with many branches that both sides use; or undefined.
  Expr shared_part(const Expr& choice, const ExprSet& settled) {
    const auto parts_of = [&](const Expr& side) {
      ExprSet seen = settled;
      std::vector<Expr> parts;
      list_parts(side, seen, parts);
      return parts;
    };
    const std::vector<Expr>& in = choice->operands;
    if (std::min(branches_in(in[1]), branches_in(in[2])) < many_branches) return {};
    const std::vector<Expr> if_true = parts_of(in[1]);
    const ExprSet in_true(if_true.begin(), if_true.end());
    for (const Expr& part : parts_of(in[2])) {
      if (in_true.contains(part)) return part;
    }
    return {};
  }

  ExprMap<double> branches_;
};

}  // namespace

void share_guarded_choices(Block& block) { transform_expressions(block, Rewriter(Sharer())); }

}  // namespace texc::lowering
