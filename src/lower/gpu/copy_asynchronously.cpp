//     vectorized for e in 0..8:                    copy 8 from A[at] to P[to], or zeros
//       P[to + e] = select(i < n, A[at + e], 0)  ->  unless i < n
//
// A copy that is not aligned, or of which only a part is zeros, stays a load and a store. So does a
// fill that computes something. Those are as right, but the thread waits for them.

#include <algorithm>
#include <bit>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// `cp.async` copies 4, 8 or 16 bytes.
constexpr std::int64_t least_bytes = 4;

/// A value that is an element in the device's memory where some conditions hold, and else zero.
struct Source {
  Expr load;
  std::vector<Expr> conditions;

  static std::optional<Source> of(Expr value) {
    Source source;
    for (;; value = Expr(value->operands[value->op == Op::Select ? 1 : 0])) {
      if (value->op == Op::Select && is_const(value->operands[2]) &&
          value->operands[2]->value == 0) {
        std::ranges::move(conjuncts(value->operands[0]), std::back_inserter(source.conditions));
      } else if (value->op != Op::Opaque) {
        break;
      }
    }
    if (value->op != Op::Load || value->operands.front()->needs_guard) return std::nullopt;
    source.load = value;
    return source;
  }
};

class Copier {
 public:
  void run(Block& block) {
    for (Statement& statement : block) {
      auto* loop = statement.as<For>();
      if (auto* store = statement.as<Store>()) {
        copy(*store, {make_variable("lane", Variable::Kind::Axis), make_index(0), make_index(1)});
      } else if (loop != nullptr && loop->kind == LoopKind::Vector && loop->body.size() == 1 &&
                 loop->body.front().as<Store>() != nullptr) {
        copy_vector(statement, *loop);
      } else {
        for_each_block(statement, [&](Block& inner) { run(inner); });
      }
    }
  }

 private:
  void copy_vector(Statement& statement, For& loop) {
    Store store = *loop.body.front().as<Store>();
    const Expr is_possible = copy(store, {loop.variable, loop.begin, loop.end});
    if (is_const(is_possible, 0)) return run(loop.body);
    // Elements of four bytes can still go one by one.
    run(loop.body);
    statement = If{is_possible, If::Kind::Plain, block_of(store), block_of(std::move(statement))};
  }

  /// Makes the store one copy for all steps of `lanes`, and returns where that is right.
  Expr copy(Store& store, const Axis& lanes) {
    const std::optional<Source> source = Source::of(store.values.front());
    const std::int64_t count = lanes.hi()->value;
    const auto bytes = count * static_cast<std::int64_t>(size_of(store.values.front().dtype()));
    if (!source || store.targets.size() > 1 || source->load.dtype() == Bool ||
        bytes < least_bytes || bytes > Gpu::vector_bytes ||
        !std::has_single_bit(static_cast<std::uint64_t>(bytes)))
      return false;

    Substituter at_first(Substitution{{lanes, make_index(0)}});
    std::vector<Expr> needed;
    for (const Expr& access : {store.targets.front(), source->load}) {
      const Expr& offset = access->operands.front();
      if (count > 1 && !is_const(simplifier_(offset - at_first(offset) - lanes), 0)) return false;
      needed.push_back(at_first(offset) % count == 0);
    }
    for (const Expr& condition : source->conditions) {
      if (!uses(condition, lanes)) continue;
      const Expr all = holds_throughout(condition, {lanes}, simplifier_);
      const Expr none = holds_throughout(simplifier_(!condition), {lanes}, simplifier_);
      if (!all.defined() || !none.defined()) return false;
      const Simplifier::Scope otherwise(simplifier_, simplifier_(!all));
      if (!simplifier_.proves(none)) needed.push_back(all || none);
    }
    const Expr zero = make_const(source->load->type, 0);
    store = {.targets = {at_first(store.targets.front())},
             .values = {at_first(select(conjunction(source->conditions), source->load, zero))},
             .copied_asynchronously = count};
    return simplifier_(conjunction(needed));
  }

  Simplifier simplifier_;
};

}  // namespace

void copy_asynchronously(Block& block, const Gpu& gpu) {
  for_each_statement(block, [&](Statement& statement) {
    auto* fill = statement.as<Fill>();
    if (fill != nullptr && fill->is_asynchronous && gpu.copies_asynchronously())
      Copier().run(fill->body);
  });
}

}  // namespace texc::lowering
