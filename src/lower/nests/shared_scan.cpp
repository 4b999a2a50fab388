// The loops along a scan's axis cut it into parts, those into smaller parts, and so on. From the
// innermost loop outwards, each finds what comes *before* each of its steps, and the total of all:
//
//     a thread's unrolled steps    one after another
//     threads along x              by shuffles
//     threads along y or z         through shared memory
//
// An element is then the part's prefix, combined with what each loop has found before it.
//
// If the outermost loop is serial, it carries that prefix along. If it is bound to blocks, each
// block publishes its total, and looks back for the nearest block that has published a prefix. It
// folds the totals from there on in order, so the result is the same wherever that is. Blocks take
// their parts by tickets, and so wait only for blocks that are running.

#include "lower/nests/shared_scan.h"

#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/nests/tuples.h"
#include "lower/nests/wide_totals.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

using Values = std::vector<Expr>;
using enum SharedScan::Walk;

/// What a part has published.
enum PartState : std::uint8_t { HasTotal = 1, HasPrefix = 2 };

class ScanBuilder {
 public:
  ScanBuilder(const SharedScan& scan, std::size_t first)
      : scan_(scan),
        nest_(scan.loops.definition),
        combiner_(std::get<Scan>(nest_.kind).combiner),
        first_(first),
        inner_(is_tile(nest_.loops[first].kind) || is_thread(nest_.loops[first].kind) ? first
                                                                                      : first + 1),
        depth_(nest_.loops.size()) {
    if (const std::optional<RunningSums> sums = running_sums_of(nest_)) {
      terms_ = sums->terms;
      widen_combiner();
      return;
    }
    Rewriter without_earlier([&](const Expr& e) {
      const bool is_earlier = e->op == Op::Select && e->operands[1]->op == Op::Load &&
                              nest_.writes(buffer_of(e->operands[1]));
      return is_earlier ? e->operands[2] : e;
    });
    for (const Expr& value : nest_.values) terms_.push_back(without_earlier(value));
  }

  Block build(Block& on_host) {
    Block before_parts;
    Block part;
    Values total = declare("term", depth_, part);
    append(part, over(depth_, Store{total, combiner_->identity}));
    std::ranges::transform(terms_, terms_.begin(), scan_.in_storage);
    append(part, scan_.wrap(inner_, depth_, Producing, block_of(Store{total, terms_})));

    std::vector<Values> chain{total};
    for (std::size_t i = depth_; i-- > inner_;) {
      const LoopKind kind = nest_.loops[i].kind;
      const Values before = declare("before", i + 1, part);
      if (is_tile(kind)) {
        // The innermost loop includes each step's own term, which saves adding it again.
        if (i + 1 == depth_) chain.clear();
        total = scan_steps(i, total, before, part);
      } else {
        total = (kind == LoopKind::ThreadX ? scan_lanes(i, total, before, part)
                                           : scan_warps(i, total, before, part));
      }
      chain.insert(chain.begin(), before);
    }

    const bool has_blocks = is_block(nest_.loops[first_].kind);
    const Expr states = has_blocks ? declare_states(on_host) : Expr();
    const Values prefix = has_blocks ? look_back(total, states, part, on_host)
                                     : declare("prefix", inner_, before_parts);
    if (!has_blocks) before_parts.emplace_back(Store{prefix, combiner_->identity});
    Values element = prefix;
    for (const Values& link : chain) element = (*combiner_)(element, link);
    append(part, scan_.wrap(inner_, depth_, Guarded, block_of(store_results(element))));
    if (!has_blocks) part.emplace_back(Store{prefix, (*combiner_)(prefix, total)});

    Block parts = scan_.wrap(first_, inner_, Producing, std::move(part));
    if (has_blocks) take_tickets(*parts.back().as<For>(), states);
    append(before_parts, std::move(parts));
    return before_parts;
  }

 private:
  const Axis& range(std::size_t i) const { return scan_.loops.levels[i].range; }

  void widen_combiner() {
    Combiner wide = *combiner_;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      wide.earlier[i] = make_variable("a", Variable::Kind::Value, Float64);
      wide.later[i] = make_variable("b", Variable::Kind::Value, Float64);
      wide.results[i] = wide.earlier[i] + wide.later[i];
      wide.identity[i] = make_float(Float64, 0);
    }
    combiner_ = std::make_shared<const Combiner>(std::move(wide));
  }

  Values declare(const std::string& suffix, Buffer::Kind kind, const std::vector<Expr>& shape,
                 const std::vector<Expr>& index, Block& block) const {
    return declare_tuple(nest_.name + "." + suffix, terms_, kind, shape, index, block);
  }

  /// A register for each of a thread's steps in the loops of a part that are outside `end`.
  Values declare(const std::string& suffix, std::size_t end, Block& block) const {
    std::vector<Expr> shape;
    std::vector<Expr> index;
    for (std::size_t i = inner_; i < end; ++i) {
      if (!is_tile(nest_.loops[i].kind)) continue;
      shape.push_back(range(i).hi());
      index.push_back(range(i));
    }
    return declare(suffix, Buffer::Kind::Register, shape, index, block);
  }

  Block over(std::size_t end, Block body) const {
    return scan_.wrap(inner_, end, Bare, std::move(body));
  }
  Block over(std::size_t end, Store store) const { return over(end, block_of(std::move(store))); }

  // Each of these sets `before` for the loop at position `i`, and returns the total of its steps.

  Values scan_steps(std::size_t i, const Values& of_step, const Values& before,
                    Block& block) const {
    Values total = declare("total", i, block);
    append(block, over(i, Store{total, combiner_->identity}));
    Block step{Store{before, total}, Store{total, (*combiner_)(total, of_step)}};
    if (i + 1 == depth_) std::swap(step[0], step[1]);
    append(block, over(i + 1, std::move(step)));
    return total;
  }

  Values scan_lanes(std::size_t i, const Values& of_lane, const Values& before,
                    Block& block) const {
    Values total = declare("total", i, block);
    const Values others = declare("other", i, block);
    Block steps{Store{before, combiner_->identity}, Store{total, of_lane}};
    for (std::int64_t distance = 1; distance < range(i).hi()->value; distance *= 2) {
      Store exchange{others, {}};
      for (const Expr& own : total)
        exchange.values.push_back(other_thread(own, make_index(distance)));
      steps.emplace_back(std::move(exchange));
      const Expr is_later = floordiv(range(i), distance) % 2 == 1;
      steps.emplace_back(
          Store{before, select_each(is_later, (*combiner_)(others, before), before)});
      steps.emplace_back(Store{total, (*combiner_)(select_each(is_later, others, total),
                                                   select_each(is_later, total, others))});
    }
    append(block, over(i + 1, std::move(steps)));
    return total;
  }

  Values scan_warps(std::size_t i, const Values& of_warp, const Values& before,
                    Block& block) const {
    // Threads that differ only in loops further in have the same total, and one of them writes it.
    // So it is with those that the block has for another stage.
    std::vector<Expr> shape = buffer_of(of_warp.front())->shape;
    std::vector<Expr> index = of_warp.front()->operands;
    std::vector<Expr> is_first = conjuncts(scan_.threads.is_needed(nest_));
    for (std::size_t other = 0; other < depth_; ++other) {
      const LoopKind kind = nest_.loops[other].kind;
      if (!is_thread(kind)) continue;
      const Axis& thread = scan_.threads.thread(kind);
      if (other > i) is_first.push_back(thread == 0);
      if (other <= i) shape.push_back(thread.hi());
      if (other <= i) index.push_back(other == i ? range(i) : thread);
    }
    const Values shared = declare("warps", Buffer::Kind::Shared, shape, index, block);
    block.emplace_back(fill(shared, over(i + 1, block_of(If{conjunction(is_first), If::Kind::Plain,
                                                            block_of(Store{shared, of_warp})}))));

    Values total = declare("total", i, block);
    const Expr warp = make_variable("warp", Variable::Kind::Axis);
    const Values theirs = Substituter(Substitution{{range(i), warp}})(shared);
    Block step{Store{before, select_each(warp == range(i), total, before)},
               Store{total, (*combiner_)(total, theirs)}};
    append(block, over(i + 1, {Store{total, combiner_->identity},
                               For{warp, make_index(0), range(i).hi(), LoopKind::Unrolled,
                                   std::move(step)}}));
    return total;
  }

  static Fill fill(const Values& shared, Block body) {
    Fill result{Fill::Kind::Plain, {}, std::move(body)};
    for (const Expr& load : shared) result.buffers.push_back(buffer_of(load));
    return result;
  }

  /// An element for each part of each line, and one more for the line's counter of tickets.
  Expr declare_states(Block& on_host) const {
    std::vector<Expr> shape;
    std::vector<Expr> index;
    for (std::size_t i = 0; i <= first_; ++i) {
      shape.push_back(simplify(maximum(range(i).hi() - range(i).lo(), 0) + (i == first_ ? 1 : 0)));
      index.push_back(range(i) - range(i).lo());
    }
    const BufferPtr states =
        make_buffer(nest_.name + ".states", UInt32, shape, Buffer::Kind::Scratch);
    on_host.emplace_back(Allocate{states, make_const(UInt32, 0)});
    return make_load(states, index);
  }

  /// Returns what comes before this block's part, which its first warp finds.
  Values look_back(const Values& total, const Expr& state, Block& block, Block& on_host) const {
    const std::vector<Expr>& shape = buffer_of(state)->shape;
    const Values totals = declare("totals", Buffer::Kind::Scratch, shape, state->operands, on_host);
    const Values prefixes =
        declare("prefixes", Buffer::Kind::Scratch, shape, state->operands, on_host);
    const Values shared = declare("prefix", Buffer::Kind::Shared, {}, {}, block);
    const Axis& part = range(first_);
    const auto at = [&](const Values& values, const Expr& other) {
      return Substituter(Substitution{{part, other}})(values);
    };
    const auto publish = [&](PartState value, Block stores) {
      stores.emplace_back(
          Collective{Collective::Kind::Publish, {state, make_const(UInt32, value)}});
      return If{scan_.threads.thread(LoopKind::ThreadX) == 0, If::Kind::Plain, std::move(stores)};
    };

    Block warp;
    const Values prefix = declare("found", inner_, warp);
    const Expr found = make_load(make_buffer("distance", Int64, {}, Buffer::Kind::Register), {});
    const Expr distance = make_variable("distance", Variable::Kind::Axis);
    const Expr step = make_variable("step", Variable::Kind::Axis);
    warp.emplace_back(Store{prefix, combiner_->identity});
    warp.emplace_back(If{
        part > 0,
        If::Kind::Plain,
        {publish(HasTotal, block_of(Store{totals, total})), Allocate{buffer_of(found)},
         Collective{Collective::Kind::LookBack, {found, state, part}}, Let{distance, found},
         Store{prefix, at(prefixes, part - distance)},
         For{step, make_index(1), distance, LoopKind::Serial,
             block_of(Store{prefix, (*combiner_)(prefix, at(totals, part - distance + step))})}}});
    warp.emplace_back(
        publish(HasPrefix, {Store{shared, prefix}, Store{prefixes, (*combiner_)(prefix, total)}}));
    const Expr is_first =
        scan_.threads.thread(LoopKind::ThreadY) + scan_.threads.thread(LoopKind::ThreadZ) == 0;
    block.emplace_back(fill(shared, block_of(If{is_first, If::Kind::Plain, std::move(warp)})));
    return shared;
  }

  static void take_tickets(For& blocks, const Expr& state) {
    const Expr ticket = make_load(make_buffer("ticket", Int64, {}, Buffer::Kind::Register), {});
    const Expr part = make_variable("part", Variable::Kind::Axis);
    transform_expressions(blocks.body, Substituter(Substitution{{blocks.variable, part}}));
    const Expr counter = substitute(state, {{blocks.variable, blocks.end}});
    blocks.body.insert(
        blocks.body.begin(),
        {Allocate{buffer_of(ticket)}, Collective{Collective::Kind::TakeTicket, {ticket, counter}},
         Let{part, ticket, blocks.end}});
  }

  Store store_results(const Values& element) const {
    Store store;
    for (std::size_t i = 0; i < element.size(); ++i) {
      store.targets.push_back(scan_.in_storage(make_load(nest_.results[i], scan_.loops.element)));
      store.values.push_back(cast(element[i], nest_.results[i]->dtype));
    }
    return store;
  }

  const SharedScan& scan_;
  const Nest& nest_;
  std::shared_ptr<const Combiner> combiner_;
  Values terms_;
  std::size_t first_;
  std::size_t inner_;  ///< The first loop within a part.
  std::size_t depth_;
};

}  // namespace

Block SharedScan::build(std::size_t first, Block& on_host) const {
  threads.require_whole(loops, first);
  return ScanBuilder(*this, first).build(on_host);
}

}  // namespace texc::lowering
