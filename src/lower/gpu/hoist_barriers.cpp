//     if thread < n:                fill P
//       fill P                 ->   if thread < n:
//       Y[thread] = P[..]             Y[thread] = P[..]
//
// Every thread of a block must reach each fill, which later gets barriers, and each shuffle.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/walk.h"
#include "lower/gpu/launches.h"
#include "lower/gpu/passes.h"
#include "lower/loops/passes.h"
#include "schedule/guarded.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Threads that a condition leaves out take part in these too. That is safe: a fill has guards of
/// its own, and threads that share a reduction agree on every condition around it.
bool needs_all_threads(const Statement& statement) {
  const auto* store = statement.as<Store>();
  return statement.as<Fill>() != nullptr ||
         (store != nullptr && store->values.front()->op == Op::OtherThread);
}

/// The shuffles of a warp tile do not count: whole warps agree on every condition around one.
bool holds_collective(Statement& statement) {
  if (is_warp_loop(statement)) return false;
  bool found = needs_all_threads(statement);
  for_each_block(statement, [&](Block& block) {
    found = found || std::ranges::any_of(block, holds_collective);
  });
  return found;
}

Block only_if(const Expr& condition, If::Kind kind, Block body);

/// Moves `condition` inside one statement that holds something collective.
void guard_inside(const Expr& condition, If::Kind kind, Statement& statement) {
  if (needs_all_threads(statement)) return;
  for_each_block(statement,
                 [&](Block& inner) { inner = only_if(condition, kind, std::move(inner)); });
}

/// `body`, of which only the collective statements run where `condition` does not hold.
Block only_if(const Expr& condition, If::Kind kind, Block body) {
  Block out;
  for (auto first = body.begin(); first != body.end();) {
    const auto last = std::find_if(first, body.end(), holds_collective);
    const std::vector<Expr> later = expressions_in({last, body.end()});
    If run{condition, kind, {}};
    // A name that outlives the run goes before it, and so do the names before that one.
    const auto outlives = [&](const Statement& statement) {
      const auto* let = statement.as<Let>();
      return let != nullptr &&
             std::ranges::any_of(later, [&](const Expr& e) { return uses(e, let->variable); });
    };
    const auto past_names =
        std::find_if(std::reverse_iterator(last), std::reverse_iterator(first), outlives).base();
    const auto flush = [&] {
      if (!run.body.empty()) out.emplace_back(std::exchange(run, {condition, kind, {}}));
    };
    for (; first != last; ++first) {
      if (auto* let = first->as<Let>(); let != nullptr && first < past_names) {
        flush();
        const bool is_safe = !reads_data(let->value);
        out.emplace_back(
            Let{let->variable, is_safe ? let->value : zero_unless(condition, let->value)});
      } else {
        (first->as<Allocate>() != nullptr ? out : run.body).push_back(std::move(*first));
      }
    }
    flush();
    if (last == body.end()) break;
    guard_inside(condition, kind, *first);
    out.push_back(std::move(*first++));
  }
  return out;
}

class BarrierHoister {
 public:
  explicit BarrierHoister(const Launch& launch) : name_(launch.name), ranges_(launch.threads) {
    for (const Axis& thread : launch.threads) {
      if (!is_const(thread.hi(), 1)) varying_.push_back(thread);
    }
  }

  void run(Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (const auto* let = statement.as<Let>(); let != nullptr && varies(let->value)) {
        varying_.push_back(let->variable);
        if (let->extent.defined()) ranges_.emplace_back(let->variable, make_index(0), let->extent);
      }
      if (!holds_collective(statement)) {
        out.push_back(std::move(statement));
        continue;
      }
      if (auto* loop = statement.as<For>()) {
        check_uniform(*loop);
        skip_idle_steps(*loop);
      }
      for_each_block(statement, [&](Block& inner) { run(inner); });
      if (auto* branch = statement.as<If>(); branch != nullptr && varies(branch->condition)) {
        append(out, only_if(branch->condition, branch->kind, std::move(branch->body)));
        append(out, only_if(!branch->condition, branch->kind, std::move(branch->otherwise)));
      } else {
        out.push_back(std::move(statement));
      }
    }
    block = std::move(out);
  }

 private:
  /// Whether `e` may differ among threads. Whatever reads memory may, since a name for it becomes
  /// zero in the threads that a condition leaves out.
  bool varies(const Expr& e) const {
    return !varying_.empty() && (uses_any(e, varying_) || reads_data(e));
  }

  /// Narrows a loop to the steps in which the conditions at its top may hold in some thread.
  void skip_idle_steps(For& loop) const {
    if (loop.kind != LoopKind::Serial) return;
    Simplifier simplifier;
    for (const Block* body = &loop.body; body->size() == 1;) {
      const auto* guard = body->front().as<If>();
      if (guard == nullptr || !guard->otherwise.empty()) break;
      body = &guard->body;
      if (!varies(guard->condition)) continue;
      const Expr never = holds_throughout(simplifier(!guard->condition), ranges_, simplifier);
      if (never.defined() && !varies(never)) narrow_loop(loop, simplifier(!never));
    }
  }

  void check_uniform(const For& loop) const {
    if (!varies(loop.begin) && !varies(loop.end)) return;
    throw Error(
        fmt::format("the threads of {} cannot work together inside the loop over {}: its range may "
                    "differ from thread to thread",
                    name_, name_of(loop.variable)),
        "compute shared stages outside that loop, and bind the outermost loop of a reduction that "
        "keeps its order");
  }

  const std::string& name_;
  std::vector<Axis> ranges_;  ///< Of the threads' numbers, and of names for their parts.
  std::vector<Expr> varying_;
};

}  // namespace

void hoist_barriers(Block& block) {
  for_each_launch(block, [](Launch& launch) { BarrierHoister(launch).run(launch.body); });
}

}  // namespace texc::lowering
