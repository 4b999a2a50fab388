// A float total that has grown large drops the low bits of each term, so a long sum drifts: 2^25
// ones give 2^24. This pass turns
//
//     for k in 0..n:                      carry = 0
//       total += X[k]          into       for block in 0..(n + 255) // 256:
//                                           if block > 0: move total to carry
//                                           for k in the block: total += X[k]
//                                         total = carry + total
//
// What the addition to `carry` rounds away stays in `total`, so the error does not grow with the
// number of blocks either. The inner loop is as it was.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"
#include "lower/loops/loop_blocks.h"
#include "lower/loops/passes.h"
#include "schedule/multiply_add.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The totals move to the carries after about this many terms.
constexpr double block_steps = 256;
/// Where one reduce loop is inside another, the totals also move at every so many outer steps.
constexpr std::int64_t outer_steps = 16;
/// A GPU has no stack to which the carries of a large tile could go for free.
constexpr std::int64_t max_carries_on_gpu = 16;
/// A sum with more carries is too much code to get a plain version too, for short ranges.
constexpr std::int64_t max_carries_with_two_versions = 16;

bool may_drift(const Combiner& combiner) {
  bool adds_floats = false;
  visit(combiner.results, [&](const Expr& e) {
    adds_floats |= (e->op == Op::Add || e->op == Op::Sub) && is_float(e.dtype());
  });
  return adds_floats && combiner.is_associative();
}

/// A second tile of totals beside the accumulators of a store.
class Carries {
 public:
  explicit Carries(const StoreInLoops& sum) : combiner_(sum.store->combiner) {
    const Expr& first = sum.store->targets.front();
    for (const Expr& extent : buffer_of(first)->shape) tile_.push_back(axis(extent, "carried"));
    const auto& innermost = sum.loops.back();
    is_vector_ = !tile_.empty() && innermost->kind == LoopKind::Vector &&
                 uses(first->operands.back(), innermost->variable);
    const std::vector<Expr> indices(tile_.begin(), tile_.end());
    for (const Expr& target : sum.store->targets) {
      const BufferPtr own = buffer_of(target);
      totals_.push_back(make_load(own, indices));
      carries_.push_back(
          make_load(make_buffer(own->name + ".carry", own->dtype, own->shape, own->kind), indices));
    }
  }

  std::int64_t count() const {
    auto count = std::ssize(carries_);
    for (const Axis& axis : tile_) count *= axis.hi()->value;
    return count;
  }

  Block declare() const {
    Block block;
    for (const Expr& carry : carries_) block.emplace_back(Allocate{buffer_of(carry)});
    append(block, over_tile({carries_, combiner_->identity}));
    return block;
  }

  Block take_totals() const {
    Store move{carries_, (*combiner_)(carries_, totals_)};
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      Expr left = combiner_->identity[i];
      if (const Expr sum = move.values[i]; is_float_sum(*combiner_, i))
        left = select(isfinite(sum), totals_[i] - (sum - carries_[i]), left);
      move.targets.push_back(totals_[i]);
      move.values.push_back(left);
    }
    return over_tile(std::move(move));
  }

  Block give_back() const { return over_tile({totals_, (*combiner_)(carries_, totals_)}); }

 private:
  Block over_tile(Store store) const {
    Block block = block_of(std::move(store));
    for (std::size_t d = tile_.size(); d-- > 0;) {
      const LoopKind kind =
          is_vector_ && d + 1 == tile_.size() ? LoopKind::Vector : LoopKind::Unrolled;
      block = block_of(For{tile_[d], tile_[d].lo(), tile_[d].hi(), kind, std::move(block)});
    }
    return block;
  }

  std::shared_ptr<const Combiner> combiner_;
  std::vector<Axis> tile_;
  bool is_vector_;
  std::vector<Expr> totals_;
  std::vector<Expr> carries_;
};

class SumBlocker {
 public:
  explicit SumBlocker(const Target& target) : is_for_gpu_(target.gpu.has_value()) {}

  void run(Block& block) {
    for (Statement& statement : block) {
      if (statement.as<For>() != nullptr) {
        if (const StoreInLoops sum = find_sum(statement); sum.store != nullptr) cut(statement, sum);
      }
      const std::vector<Axis> around = outer_;
      if (const auto* loop = statement.as<For>())
        outer_.emplace_back(loop->variable, loop->begin, loop->end);
      if (const auto* launch = statement.as<Launch>())
        outer_.insert(outer_.end(), launch->threads.begin(), launch->threads.end());
      for_each_block(statement, [&](Block& inner) { run(inner); });
      outer_ = around;
    }
  }

 private:
  /// The store, if any, whose accumulators were set before this loop and are only added to in it.
  StoreInLoops find_sum(Statement& loop) {
    std::unordered_map<BufferPtr, int> writers;
    for_each_statement(loop.as<For>()->body, [&](const Statement& statement) {
      if (const auto* store = statement.as<Store>()) ++writers[buffer_of(store->targets.front())];
    });
    return find_store(loop, outer_, [&](const Store& store) {
      const BufferPtr totals = buffer_of(store.targets.front());
      return store.combiner && totals->kind == Buffer::Kind::Register && writers[totals] == 1 &&
             may_drift(*store.combiner) && seen_.insert(totals).second;
    });
  }

  /// Cuts the innermost loop that makes the sum too long.
  void cut(Statement& whole, const StoreInLoops& sum) const {
    std::vector<StoreInLoops::Loop> loops = sum.loops;
    std::erase_if(loops, [&](const StoreInLoops::Loop& loop) {
      return uses(sum.store->targets.front(), loop->variable);
    });
    double inner_steps = 1;
    for (; !loops.empty(); loops.pop_back()) {
      const double steps = inner_steps * loops.back().length();
      if (steps > longest_plain_sum && loops.back()->kind == LoopKind::Serial) break;
      inner_steps = steps;
    }
    const Carries carries(sum);
    if (loops.empty() || (is_for_gpu_ && carries.count() > max_carries_on_gpu)) return;

    Statement& loop = *loops.back().statement;
    const auto length = static_cast<std::int64_t>(std::max(block_steps / inner_steps, 1.0));
    const LoopBlocks blocks(*loop.as<For>(), length);
    // A range from data is often a few steps long. Where it costs little code, those skip all this.
    Expr is_long = true;
    Block plain;
    if (const For& steps = *loop.as<For>(); &loop == &whole && !is_for_gpu_ &&
                                            carries.count() <= max_carries_with_two_versions &&
                                            !allocates(steps.body)) {
      is_long = cast(steps.end, UInt64) - cast(steps.begin, UInt64) > length;
      plain = block_of(whole);
    }
    Expr is_due = blocks.number() > 0;
    if (loops.size() > 1) {
      const auto& around = loops.end()[-2];
      is_due = is_due || (around->variable - around->begin) % outer_steps == 0;
    }
    loop = blocks.wrap(block_of(If{is_due, If::Kind::Plain, carries.take_totals()}),
                       std::move(*loop.as<For>()), {});

    Block all = carries.declare();
    all.push_back(std::move(whole));
    append(all, carries.give_back());
    whole = If{is_long, If::Kind::Plain, std::move(all), std::move(plain)};
  }

  bool is_for_gpu_;
  std::vector<Axis> outer_;
  std::unordered_set<BufferPtr> seen_;
};

}  // namespace

void block_long_sums(Block& block, const Target& target) { SumBlocker(target).run(block); }

}  // namespace texc::lowering
