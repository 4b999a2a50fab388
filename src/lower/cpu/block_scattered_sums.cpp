// A scatter adds into its results, so an element that gets many updates drifts as any long sum
// does. Which elements those are depends on the data, and a second total for each would double the
// work. So this pass samples them. It turns
//
//     for e in 0..n:                      for block in 0..(n + 511) // 512:
//       S[ids[e]] += X[e]       into        for e in the block: S[ids[e]] += X[e]
//                                           for one e of the block: move S[ids[e]] to the log
//                                         add the log back into S
//
// Each element then starts afresh after about 512 of its own updates, however rare or common they
// are. The chosen step depends on the block's number alone, so results are repeatable.

#include <algorithm>
#include <set>

#include "ir/linear.h"
#include "ir/offset.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/loops/any_statement.h"
#include "lower/loops/loop_blocks.h"
#include "schedule/multiply_add.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr int block_bits = 9;
constexpr std::int64_t block_steps = std::int64_t{1} << block_bits;
/// A loop of at most this many steps, such as one over a pixel's neighbours, counts as one update.
constexpr double short_loop = 64;
/// The log is added back once it holds this many samples, which bounds its size.
constexpr std::int64_t max_samples = 2048;

/// Sums in float64 would need 2^29 times as many updates to drift as far.
bool scatters_float32_sums(const Store& store) {
  if (!store.combiner || buffer_of(store.targets.front())->kind == Buffer::Kind::Register)
    return false;
  for (std::size_t i = 0; i < store.targets.size(); ++i) {
    if (!is_float_sum(*store.combiner, i) || store.targets[i].dtype() != Float32) return false;
  }
  return true;
}

/// Whether two steps of the loop may update one element.
bool may_collide(const For& loop, const Expr& target) {
  std::vector<Expr> counters{loop.variable};
  for (const Statement& statement : loop.body) {
    // The parts of a fused loop.
    if (const auto* let = statement.as<Let>(); let != nullptr && let->extent.defined())
      counters.push_back(let->variable);
  }
  for (const Expr& index : target->operands) {
    for (const Expr& counter : counters) {
      const std::optional<Linear> stride = stride_of(index, counter);
      if (stride && !is_const(stride->expr(), 0)) return false;
    }
  }
  return loop.kind != LoopKind::Parallel;
}

/// A step of each block that follows no period that the indices might have: Fibonacci hashing. It
/// is the last step of the first block, so a shorter scatter sets nothing aside.
Expr sampled_step(const std::vector<Expr>& counters) {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  Expr hash = make_const(UInt64, 0);
  for (const Expr& counter : counters) hash = (hash + cast(counter, UInt64)) * golden_ratio;
  return block_steps - 1 - cast(hash >> (64 - block_bits), Int64);
}

class Log {
 public:
  Log(const Store& update, const Expr& capacity) : update_(update) {
    const std::string& name = buffer_of(update.targets.front())->name;
    const auto counter = [&](const char* suffix) {
      return make_load(make_buffer(name + suffix, Int64, {}, Buffer::Kind::Register), {});
    };
    entries_ = counter(".entries");
    samples_ = counter(".samples");
    columns_.push_back(make_buffer(name + ".place", Int64, {capacity}, Buffer::Kind::Scratch));
    for (const Expr& target : update.targets) {
      columns_.push_back(make_buffer(buffer_of(target)->name + ".aside", target.dtype(), {capacity},
                                     Buffer::Kind::Scratch));
    }
  }

  Block declare() const {
    Block block{Allocate{buffer_of(entries_)}, Allocate{buffer_of(samples_)}, clear()};
    for (const BufferPtr& column : columns_) block.emplace_back(Allocate{column});
    return block;
  }

  /// `body`, with each update replaced by moving its element to the log.
  Block sample(Block body) const {
    Store move{{entries_, make_load(columns_.front(), {entries_})},
               {entries_ + 1, offset_of(update_.targets.front())}};
    for (std::size_t i = 0; i < update_.targets.size(); ++i) {
      const Expr& total = update_.targets[i];
      move.targets.insert(move.targets.end(), {make_load(columns_[i + 1], {entries_}), total});
      // Adding to -0.0 changes nothing, not even the sign of a zero.
      move.values.insert(move.values.end(), {total, make_float(total->type, -0.0)});
    }
    for_each_statement(body, [&](Statement& statement) {
      if (auto* loop = statement.as<For>()) loop->kind = LoopKind::Serial;
      if (statement.as<Store>() != nullptr) statement = move;
    });
    body.emplace_back(Store{{samples_}, {samples_ + 1}});
    Block when_full = add_back();
    when_full.emplace_back(clear());
    body.emplace_back(If{samples_ == max_samples, If::Kind::Plain, std::move(when_full)});
    return body;
  }

  Block add_back() const {
    const Expr count = make_variable("entries", Variable::Kind::Axis);
    const Expr entry = make_variable("entry", Variable::Kind::Axis);
    // The offset serves as the last index.
    std::vector<Expr> place(update_.targets.front()->operands.size(), make_index(0));
    if (!place.empty()) place.back() = make_load(columns_.front(), {entry});
    Store add{{}, {}, update_.combiner};
    for (std::size_t i = 0; i < update_.targets.size(); ++i) {
      add.targets.push_back(make_load(buffer_of(update_.targets[i]), place));
      add.values.push_back(make_load(columns_[i + 1], {entry}));
    }
    return {Let{count, entries_},
            For{entry, make_index(0), count, LoopKind::Serial, block_of(std::move(add))}};
  }

 private:
  Store clear() const { return {{entries_, samples_}, {make_index(0), make_index(0)}}; }

  Store update_;
  Expr entries_;
  Expr samples_;
  std::vector<BufferPtr> columns_;  ///< Each entry's offset in the results, then its values.
};

/// The product of upper bounds on some counts, any of which may be unknown, but at most `limit`.
Expr product_up_to(const std::vector<Expr>& counts, std::int64_t limit) {
  Expr product = make_index(1);
  for (const Expr& count : counts)
    product = minimum(product * (count.defined() ? clamp(count, 0, limit) : limit), limit);
  return product;
}

/// Cuts `loop` into blocks, each of which ends by sampling one of its steps.
void sample_after_blocks(Statement& loop, std::vector<Expr> counters, const Log& log) {
  For steps = std::move(*loop.as<For>());
  const LoopBlocks blocks(steps, block_steps);
  counters.push_back(blocks.number());
  const Expr step = make_variable("sampled", Variable::Kind::Axis);
  Block sample = log.sample(steps.body);
  transform_expressions(sample, Substituter(Substitution{{steps.variable, blocks.begin() + step}}));
  loop =
      blocks.wrap({}, std::move(steps),
                  {Let{step, sampled_step(counters), make_index(block_steps)},
                   If{step < blocks.end() - blocks.begin(), If::Kind::Plain, std::move(sample)}});
}

/// Puts a sample under `is_sampled` just after the outermost statement that holds `update` and
/// computes no other stage.
void sample_after_updates(Block& block, const Store* update, const Expr& is_sampled,
                          const Log& log) {
  const auto is_update = [&](const Store& store) { return &store == update; };
  const auto around = std::ranges::find_if(block, [&](Statement& statement) {
    return find_store(statement, {}, is_update).store != nullptr;
  });
  if (around == block.end()) return;
  Block copy = block_of(*around);
  if (!allocates(copy)) {
    block.insert(around + 1, If{is_sampled, If::Kind::Plain, log.sample(std::move(copy))});
    return;
  }
  for_each_block(*around,
                 [&](Block& inner) { sample_after_updates(inner, update, is_sampled, log); });
}

/// A step that computes another stage cannot be repeated afterwards, so each asks whether it is
/// its block's sample.
void sample_within_steps(For& loop, const Store* update, std::vector<Expr> counters,
                         const Log& log) {
  const Expr step = loop.variable - loop.begin;
  counters.push_back(floordiv(step, block_steps));
  sample_after_updates(loop.body, update, step % block_steps == sampled_step(counters), log);
}

bool allocates_buffer(const Block& block, const BufferPtr& buffer) {
  return any_statement(block, [&](const Statement& statement) {
    const auto* allocation = statement.as<Allocate>();
    return allocation != nullptr && allocation->buffer == buffer;
  });
}

void block_sum(const StoreInLoops& scatter) {
  const Expr target = scatter.store->targets.front();
  const std::vector<StoreInLoops::Loop>& loops = scatter.loops;
  // The log goes around the outermost loop whose steps collide within one thread, and the innermost
  // long one is cut into blocks.
  std::size_t outermost = loops.size();
  std::size_t cut = loops.size();
  double updates = 1;
  for (std::size_t i = loops.size(); i-- > 0;) {
    if (loops[i]->kind == LoopKind::Parallel || allocates_buffer(loops[i]->body, buffer_of(target)))
      break;
    if (!may_collide(*loops[i].statement->as<For>(), target)) continue;
    outermost = i;
    updates *= loops[i].length();
    const bool is_long = loops[i].length() > short_loop || updates > longest_plain_sum;
    if (cut == loops.size() && is_long && loops[i]->kind == LoopKind::Serial) cut = i;
  }
  if (cut == loops.size() || !(updates > longest_plain_sum)) return;

  Expr sample_size = make_index(1);
  for (std::size_t i = cut + 1; i < loops.size(); ++i) {
    if (!loops[i].most_steps.defined()) return;
    sample_size = sample_size * maximum(loops[i].most_steps, 0);
  }

  std::vector<Expr> counters;
  std::vector<Expr> counts;
  for (std::size_t i = outermost; i < cut; ++i) {
    counts.push_back(loops[i].most_steps);
    // How the results are shared out must not change which steps are sampled.
    if (may_collide(*loops[i].statement->as<For>(), target)) counters.push_back(loops[i]->variable);
  }
  const Expr& steps = loops[cut].most_steps;
  counts.push_back(steps.defined() ? floordiv(steps + (block_steps - 1), block_steps) : steps);
  const Log log(*scatter.store, simplify(product_up_to(counts, max_samples) * sample_size));

  if (allocates(loops[cut]->body)) {
    sample_within_steps(*loops[cut].statement->as<For>(), scatter.store, counters, log);
  } else {
    sample_after_blocks(*loops[cut].statement, counters, log);
  }

  Statement& whole = *loops[outermost].statement;
  Block all = log.declare();
  all.push_back(std::move(whole));
  append(all, log.add_back());
  whole = If{true, If::Kind::Plain, std::move(all)};
}

}  // namespace

void block_scattered_sums(Block& block) {
  for (Statement& statement : block) {
    // All the loops around a scatter are its own, but for those of a recurrence.
    if (const auto* loop = statement.as<For>(); loop == nullptr || loop->is_of_recurrence) {
      for_each_block(statement, block_scattered_sums);
      continue;
    }
    // A stage that is computed within a scatter's loops may add into memory too.
    std::set<BufferPtr> done;
    const auto is_next = [&](const Store& store) {
      return scatters_float32_sums(store) && done.insert(buffer_of(store.targets.front())).second;
    };
    for (StoreInLoops sum; (sum = find_store(statement, {}, is_next)).store != nullptr;)
      block_sum(sum);
  }
}

}  // namespace texc::lowering
