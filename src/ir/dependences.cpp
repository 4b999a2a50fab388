#include "ir/dependences.h"

#include <algorithm>
#include <ranges>

#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

using Conditions = std::vector<Expr>;

/// `facts` and what `condition` says of indices. Its parts that read data say nothing of those.
Conditions with(Conditions facts, const Expr& condition) {
  ExprSet seen;  // The sides of an `or` may share their parts, many times over.
  for (std::vector<Expr> pending{condition}; !pending.empty();) {
    const Expr e = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(e).second) continue;
    if (e->op == Op::Not && e->operands[0]->op == Op::Or) {
      const std::vector<Expr>& sides = e->operands[0]->operands;
      pending.insert(pending.end(), {!sides[1], !sides[0]});
      continue;
    }
    for (const Expr& part : conjuncts(e)) {
      if (!part->reads_memory && !part->reduces && position(facts, part) < 0) facts.push_back(part);
    }
  }
  return facts;
}

Conditions with(Conditions facts, const std::vector<Axis>& axes) {
  for (const Axis& axis : axes)
    facts = with(std::move(facts), axis.lo() <= axis && axis < axis.hi());
  return facts;
}

/// For each part of a stage that reads memory, the conditions that hold wherever it is evaluated.
ExprMap<Conditions> facts_in(const Stage& stage) {
  ExprMap<Conditions> known;
  const auto note = [&](const Expr& e, const Conditions& facts) {
    if (!e->reads_memory) return;
    const auto [entry, is_new] = known.try_emplace(e, facts);
    if (!is_new)
      std::erase_if(entry->second, [&](const Expr& f) { return position(facts, f) < 0; });
  };
  const auto note_loops = [&](const Conditions& outside, const std::vector<Axis>& axes,
                              const Expr& where, const std::vector<Expr>& body) {
    Conditions facts = outside;
    for (const Axis& axis : axes) {
      note(axis.lo(), facts);
      note(axis.hi(), facts);
      facts = with(std::move(facts), std::vector{axis});
    }
    note(where, facts);
    facts = with(std::move(facts), where);
    for (const Expr& e : body) note(e, facts);
  };

  std::vector<Expr> body = stage.index;
  body.insert(body.end(), stage.values.begin(), stage.values.end());
  note_loops({}, stage.axes, stage.where, body);
  std::vector<Expr> parts;
  visit(stage.expressions(), [&](const Expr& e) { parts.push_back(e); });
  for (const Expr& e : std::views::reverse(parts)) {
    if (!e->reads_memory) continue;
    const Conditions& own = known.at(e);
    if (e->op == Op::Reduce) {
      const Reduction reduction = Reduction::of(e);
      note_loops(own, reduction.axes, reduction.where, reduction.sources);
      continue;
    }
    const std::vector<Expr>& in = e->operands;
    for (std::size_t i = 0; i < in.size(); ++i) {
      const bool when_true = i == 1 && e->op != Op::Or;
      note(in[i], i > 0 && is_choice(e) ? with(own, when_true ? in[0] : !in[0]) : own);
    }
  }
  return known;
}

}  // namespace

std::vector<Dependence> Dependence::of(const StagePtr& reader, const Graph& graph) {
  std::vector<Dependence> all;
  const auto add = [&](const Tensor& tensor) -> Dependence& {
    return all.emplace_back(Dependence(reader.get(), graph.definitions(tensor).stage().get()));
  };
  for (const Expr& size : computed_sizes_in(*reader))
    add(graph.computed_sizes.at(size)).is_of_size_ = true;
  for (const Tensor& operand : reader->operands) add(operand);
  const ExprMap<Conditions> facts = facts_in(*reader);
  for (const Expr& read : collect(reader->expressions(), Op::Read)) {
    Dependence& dependence = add(tensor_of(read));
    dependence.read = read;
    dependence.facts_ = facts.at(read);
  }
  return all;
}

Direction Dependence::direction(std::size_t of_reader, std::size_t of_producer) const {
  const auto [known, is_new] = directions_.try_emplace({of_reader, of_producer});
  if (is_new) known->second = prove(of_reader, of_producer);
  return known->second;
}

Direction Dependence::prove(std::size_t of_reader, std::size_t of_producer) const {
  using enum Direction;
  if (is_of_size_) return Unknown;
  if (!read.defined()) return of_reader == of_producer ? Same : Unknown;
  const Expr own =
      reader->kind == StageKind::Scatter ? reader->index[of_reader] : reader->axes[of_reader];
  const Expr& index = read->operands[of_producer];
  if (provably_equal(index, own)) return Same;
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Expr& fact : facts_) scope.assume(simplify(fact));
  if (simplifier.proves(index < own)) return Below;
  if (simplifier.proves(index > own)) return Above;
  if (simplifier.proves(index <= own)) return NotAbove;
  return simplifier.proves(index >= own) ? NotBelow : Unknown;
}

DependencesByReader index_by_reader(const Dependences& dependences) {
  DependencesByReader by_reader;
  for (const Dependence* each : dependences) by_reader[each->reader].push_back(each);
  return by_reader;
}

}  // namespace texc::ir
