#include "ir/reduction.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/half.h"
#include "ir/limits.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

bool commutes(Op op) {
  using enum Op;
  return op == Add || op == Mul || op == Min || op == Max || op == And || op == Or ||
         op == BitAnd || op == BitOr || op == BitXor || op == Eq || op == Ne;
}

/// Whether swapping the operands leaves each result as it is, up to operations that commute.
bool is_symmetric(const Combiner& combiner) {
  Rewriter sorted([](const Expr& e) {
    const bool swap = commutes(e->op) && e->operands[1]->hash < e->operands[0]->hash;
    return swap ? with_operands(e, {e->operands[1], e->operands[0]}) : e;
  });
  return std::ranges::equal(
      combiner.results, combiner(combiner.later, combiner.earlier),
      [&](const Expr& a, const Expr& b) { return sorted(a).same_as(sorted(b)); });
}

std::vector<Expr> checked_tuple(std::vector<Expr> values, const std::vector<DType>& dtypes,
                                const std::string& role, const std::vector<Expr>& operands) {
  if (values.size() != dtypes.size()) {
    fail("{} has {}, but it is given {}", role, counted(values.size(), "value", "values"),
         dtypes.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = converted(values[i], dtypes[i], role);
    check_depth(values[i], role);
  }
  visit(values, [&](const Expr& e) {
    if (e->op == Op::Read || e->op == Op::Reduce ||
        (e->op == Op::Var && position(operands, e) < 0)) {
      fail("{} may use only its operands and constants, but uses {}", role, to_string(e));
    }
  });
  return values;
}

}  // namespace

std::vector<Expr> Combiner::operator()(const std::vector<Expr>& a,
                                       const std::vector<Expr>& b) const {
  Substitution operands = ir::bind(earlier, a);
  operands.merge(ir::bind(later, b));
  const int lanes = a.front()->type.lanes;
  Rewriter apply([&](const Expr& e) {
    return e->op == Op::Var ? operands.at(e)
                            : make(e->op, {e.dtype(), lanes}, e->operands, e->value);
  });
  std::vector<Expr> combined(results.size());
  std::ranges::transform(results, combined.begin(), std::ref(apply));
  return combined;
}

DType reduced_type(ReducerKind kind, DType dtype) {
  return dtype == Bool && (kind == ReducerKind::Sum || kind == ReducerKind::Prod) ? Int64 : dtype;
}

DType accumulator_type(DType dtype) { return is_half(dtype) ? Float32 : dtype; }

std::shared_ptr<const Combiner> instantiate(const ReducerDefinition& reducer,
                                            const std::vector<DType>& dtypes) {
  Combiner combiner{};
  combiner.name = reducer.options.name;
  combiner.kind = reducer.kind;
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    const std::string suffix = dtypes.size() > 1 ? std::to_string(i) : "";
    combiner.earlier.push_back(make_variable("a" + suffix, Variable::Kind::Value, dtypes[i]));
    combiner.later.push_back(make_variable("b" + suffix, Variable::Kind::Value, dtypes[i]));
  }
  std::vector<Expr> operands = combiner.earlier;
  operands.insert(operands.end(), combiner.later.begin(), combiner.later.end());

  combiner.results = checked_tuple(reducer.combine(combiner.earlier, combiner.later), dtypes,
                                   "the result of " + combiner.name, operands);
  combiner.identity =
      checked_tuple(reducer.identity(dtypes), dtypes, "the identity of " + combiner.name, {});
  combiner.commutative = reducer.options.commutative || is_symmetric(combiner);
  return std::make_shared<const Combiner>(std::move(combiner));
}

Reduction Reduction::of(const Expr& reduce) {
  Reduction parts;
  parts.combiner = std::static_pointer_cast<const Combiner>(reduce->payload);
  const auto first_source = reduce->operands.end() - std::ssize(parts.combiner->results);
  for (auto axis = reduce->operands.begin(); axis + 1 != first_source; axis += 3) {
    parts.axes.emplace_back(axis[0], axis[1], axis[2]);
  }
  parts.where = first_source[-1];
  parts.sources.assign(first_source, reduce->operands.end());
  return parts;
}

Expr Reduction::result(std::size_t which) const {
  std::vector<Expr> operands;
  for (const Axis& axis : axes) operands.insert(operands.end(), {axis, axis.lo(), axis.hi()});
  operands.push_back(where);
  operands.insert(operands.end(), sources.begin(), sources.end());
  return make(Op::Reduce, sources.at(which)->type, std::move(operands),
              static_cast<std::int64_t>(which), combiner);
}

}  // namespace texc::ir
