#include "fuzz/draw/schedules.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "ir/dot_products.h"
#include "ir/expand_complex.h"
#include "ir/walk.h"
#include "lower/lower.h"
#include "schedule/import/import.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/factors.h"

namespace texc::fuzz {
namespace {

using ir::LoopKind;
using schedule::Loop;
using schedule::Nest;
using schedule::NestId;
using schedule::Plan;
using schedule::Role;
using Words = std::vector<std::string>;

/// A few directives about one nest. It avoids the plainest mistakes, as a user would, but whether
/// they are legal is for the compiler to say.
class Proposal {
 public:
  Proposal(const Plan& plan, Random& random)
      : plan_(plan), random_(random), id_(random.pick(plan.order())), nest_(plan[id_]) {}

  Words on_any_device() {
    // It must come before the loops are scheduled, so it gets an early turn.
    if (Words words = winograd(); !words.empty() && random_.one_in(2)) return words;
    if (Words words = rewrite(); !words.empty() && random_.one_in(2)) return words;
    if (Words words = compute_with(); !words.empty() && random_.one_in(2)) return words;
    switch (random_.below(20)) {
      case 0: return on_loop("split {} " + factor());
      case 1: return on_loop("partition {} " + factor());
      case 2:
      case 3:
      case 4: return vectorize();
      case 5:
      case 6: return unroll();
      case 7: return two_loops("tile {} {} " + factor() + " 3");
      case 8: return two_loops("fuse {} {}");
      case 9:
      case 10: return reorder();
      case 11:
        return is_private() && !nest_.is<schedule::Scan>() ? Words{"compute_inline " + nest_.name}
                                                           : Words{};
      case 12: return cache_read();
      case 13: return regroup();
      case 14: return rfactor();
      case 15: return layout();
      case 16:
        return is_private() && !nest_.axes.empty() ? Words{"pad " + nest_.name + " " + factor()}
                                                   : Words{};
      default: return compute_at();
    }
  }

  Words on_cpu() {
    if (!random_.one_in(6)) return on_any_device();
    if (!random_.one_in(4) || plan_.loads(id_).empty()) return on_loop("parallel {}", true);
    return on_loop("prefetch " + some_input() + " {} 2", true);
  }

  Words on_gpu() {
    if (random_.one_in(2)) return on_any_device();
    const std::int64_t kind = random_.below(12);
    if (kind < 2) return nest_.level ? Words{} : bind(false);
    if (kind < 7) return bind(true);
    if (kind == 7)
      return nest_.is<schedule::Scatter>() && nest_.relations.empty() ? Words{"sort " + nest_.name}
                                                                      : Words{};
    Words words = compute_at();
    if (words.empty()) return cache_read();
    const bool is_doubled = !nest_.combiner && random_.one_in(3);
    words.push_back(
        is_doubled ? fill_in(random_.pick({"double_buffer {}", "pipeline {} 2", "pipeline {} 3"}),
                             {nest_.name})
                   : "scope " + nest_.name + " shared");
    if (!nest_.axes.empty() && random_.one_in(4)) words.push_back("swizzle " + nest_.name);
    Words threads{"threadIdx.z", "threadIdx.y", "threadIdx.x"};
    for (auto loop = nest_.loops.rbegin(); loop != nest_.loops.rend() && !threads.empty(); ++loop) {
      if (loop->kind != LoopKind::Serial || loop->role != Role::Pure) continue;
      if (!is_doubled) words.push_back("split " + name(*loop) + " " + factor());
      words.push_back(
          fmt::format("bind {}{} {}", name(*loop), is_doubled ? "" : "_inner", threads.back()));
      threads.pop_back();
      if (!is_doubled) break;
    }
    return words;
  }

 private:
  std::string factor() { return std::to_string(random_.pick({1, 2, 2, 3, 4, 4, 5, 8, 8, 16})); }
  std::string name(const Loop& loop) const { return nest_.name + "." + ir::name_of(loop.axis); }
  std::string some_input() { return ir::buffer_of(random_.pick(plan_.loads(id_)))->name; }
  bool is_private() const { return !nest_.is_output() && !nest_.is_pinned; }
  bool has(LoopKind kind) const { return std::ranges::count(nest_.loops, kind, &Loop::kind) > 0; }

  bool is_level(const Loop& loop) const {
    return std::ranges::any_of(plan_.order(), [&](NestId id) {
      return plan_[id].level && plan_[id].level->nest == id_ &&
             plan_[id].level->axis.same_as(loop.axis);
    });
  }

  /// Those that a directive may change, or with `stays` only mark.
  std::vector<Loop> plain_loops(bool stays = false) const {
    std::vector<Loop> loops = nest_.loops;
    std::erase_if(loops, [&](const Loop& loop) {
      return loop.kind != LoopKind::Serial ||
             (!stays && (!loop.prefetches.empty() || is_level(loop)));
    });
    return loops;
  }

  Words on_loop(const std::string& form, bool stays = false) {
    const std::vector<Loop> loops = plain_loops(stays);
    return loops.empty() ? Words{} : Words{fill_in(form, {name(random_.pick(loops))})};
  }

  Words two_loops(const std::string& form) {
    const std::vector<Loop> loops = plain_loops();
    if (loops.size() < 2) return {};
    const std::int64_t first = random_.below(std::ssize(loops) - 1);
    if (form.starts_with("fuse") && loops[first].role != loops[first + 1].role) return {};
    return {fill_in(form, {name(loops[first]), name(loops[first + 1])})};
  }

  /// Gives one of `loops` a part of `steps` steps, and applies `form` to that.
  Words on_part(const std::vector<Loop>& loops, const std::string& steps, const std::string& form) {
    if (loops.empty()) return {};
    const std::string loop = name(random_.one_in(3) ? loops.back() : random_.pick(loops));
    if (random_.one_in(10)) return {fill_in(form, {loop})};
    const bool is_outer = random_.one_in(6);
    return {(is_outer ? "partition " : "split ") + loop + " " + steps,
            fill_in(form, {loop + (is_outer ? "_outer" : "_inner")})};
  }

  Words vectorize() {
    std::vector<Loop> loops = plain_loops();
    std::erase_if(loops, [](const Loop& loop) { return loop.role == Role::Ordered; });
    if (has(LoopKind::Vector)) return {};
    return on_part(loops, random_.one_in(8) ? "32" : factor(), "vectorize {}");
  }

  Words unroll() {
    if (std::ranges::count(nest_.loops, LoopKind::Unrolled, &Loop::kind) > 1 || nest_.loops.empty())
      return {};
    // A whole loop might be long, which would only be slow to compile.
    const Words words = on_part(plain_loops(), std::to_string(random_.between(2, 4)), "unroll {}");
    return words.size() == 2 ? words : Words{};
  }

  Words bind(bool is_thread) {
    const std::int64_t which = random_.pick({0, 0, 0, 1, 1, 2});
    const auto kind = static_cast<LoopKind>(
        static_cast<int>(is_thread ? LoopKind::ThreadX : LoopKind::BlockX) + which);
    if (has(kind) || nest_.storage.scope == ir::Buffer::Kind::Register) return {};
    const std::string form = fmt::format("bind {{}} {}", to_string(kind));
    if (!is_thread) return on_loop(form, true);
    return on_part(plain_loops(),
                   which == 0 && random_.one_in(3) ? random_.pick({"32", "64", "40"}) : factor(),
                   form);
  }

  Words reorder() {
    if (nest_.loops.size() < 2) return {};
    std::vector<Loop> loops = nest_.loops;
    random_.shuffle(loops);
    if (random_.one_in(2)) {
      // A tile of registers, inside the reduction.
      std::ranges::stable_sort(loops, {}, [](const Loop& loop) {
        return ir::is_tile(loop.kind) ? 2 : loop.role == Role::Pure ? 0 : 1;
      });
    }
    auto in_order = nest_.loops.begin();
    Words axes;
    for (const Loop& loop : loops) {
      const bool must_follow = nest_.keeps_order() && loop.role != Role::Pure;
      while (must_follow && in_order->role == Role::Pure) ++in_order;
      axes.push_back(ir::name_of(must_follow ? in_order++->axis : loop.axis));
    }
    return {"reorder " + nest_.name + " " + join(axes, " ")};
  }

  Words cache_read() {
    if (plan_.loads(id_).empty()) return {};
    const bool is_along = !nest_.axes.empty() && random_.one_in(6);
    return {fill_in(
        "cache_read {} {}{}",
        {some_input(), nest_.name, is_along ? "." + ir::name_of(random_.pick(nest_.axes)) : ""})};
  }

  Words regroup() {
    if (nest_.is_pinned || nest_.is<schedule::Scan>()) return {};
    for (const NestId other : plan_.order()) {
      const Nest& sibling = plan_[other];
      if (other != id_ && nest_.reduces() && sibling.reduces() && nest_.relations.empty() &&
          sibling.axes.size() == nest_.axes.size() && random_.one_in(2))
        return {"merge " + nest_.name + " " + sibling.name};
    }
    return {"cache_write " + nest_.name};
  }

  Words rfactor() {
    std::vector<Loop> loops = nest_.loops;
    std::erase_if(loops, [](const Loop& loop) { return loop.role == Role::Pure; });
    if (loops.empty() || !nest_.combiner) return {};
    return {"rfactor " + name(nest_.keeps_order() ? loops.front() : random_.pick(loops))};
  }

  Words winograd() {
    const auto has_three_taps = [](const Axis& axis) { return ir::is_const(axis.hi(), 3); };
    if (!nest_.reduces() || nest_.axes.empty() || !nest_.relations.empty() ||
        !is_float(nest_.accumulators[0].dtype()) || nest_.operands[0]->op != ir::Op::Mul ||
        std::ranges::none_of(nest_.reduce_axes, has_three_taps))
      return {};
    return {"winograd " + nest_.name + "." + ir::name_of(random_.pick(nest_.axes))};
  }

  /// One of the directives that change a stage's definition, if it applies.
  Words rewrite() {
    Words all;
    if (schedule::obstacle_to_polyphase(nest_).empty()) all.push_back("polyphase " + nest_.name);
    if (schedule::obstacle_to_splitting_scan(nest_).empty())
      all.push_back("split_scan " + nest_.name + " " + factor());
    if (!schedule::scatters_before(plan_, id_).empty())
      all.push_back("merge_scatters " + nest_.name);
    for (const NestId other : plan_.order()) {
      if (schedule::obstacle_to_stacking(plan_, id_, other).empty())
        all.push_back("stack " + nest_.name + " " + plan_[other].name);
    }
    if (!schedule::sums_under_peak(plan_, id_).empty())
      all.push_back(
          fmt::format("online_softmax {} {} {}", nest_.name, factor(), random_.pick({1, 1, 3})));
    if (const std::vector<NestId> readers = plan_.readers(id_);
        readers.size() > 1 && random_.one_in(4))
      all.push_back("recompute " + nest_.name + " " + plan_[random_.pick(readers)].name);
    for (const Expr& load : plan_.loads(id_)) {
      if (nest_.loops.empty() || !random_.one_in(8)) continue;
      const schedule::LoopId last{id_, nest_.loops.back().axis};
      if (schedule::obstacle_to_aligning(plan_, last, ir::buffer_of(load)).empty())
        all.push_back("align " + plan_.name_of(last) + " " + ir::buffer_of(load)->name);
    }
    if (schedule::obstacle_to_expanding(nest_).empty()) all.push_back("expand " + nest_.name);
    for (const Axis& axis : nest_.reduce_axes) {
      const std::string loop = nest_.name + "." + ir::name_of(axis);
      if (schedule::obstacle_to_separating(nest_, axis).empty()) all.push_back("separate " + loop);
      if (!schedule::precomputable_parts(nest_, axis).empty()) all.push_back("precompute " + loop);
    }
    if (const auto [integers, floats] = schedule::factors_of(plan_, nest_); !integers.empty()) {
      const std::string loop = nest_.name + "." + ir::name_of(random_.pick(nest_.reduce_axes));
      const auto which = static_cast<std::size_t>(random_.below(std::ssize(ir::dot_instructions)));
      all.push_back(floats.empty()
                        ? fmt::format("tensorize {} {}", loop, ir::dot_instructions[which].name)
                        : "repack " + loop);
      if (!floats.empty()) all.push_back("hoist_scales " + nest_.name);
    }
    for (const Axis& row : nest_.axes) {
      const std::string loop = nest_.name + "." + ir::name_of(row);
      for (const std::int64_t results : {2, 3, 4}) {
        if (schedule::obstacle_to_integer_winograd(plan_, {id_, row}, results).empty())
          all.push_back(fmt::format("integer_winograd {} {}", loop, results));
      }
      if (!schedule::hoistable_parts(nest_, row).empty() && random_.one_in(3))
        all.push_back("hoist " + loop);
      for (const Axis& column : nest_.axes) {
        if (schedule::obstacle_to_mirroring(nest_, row, column).empty())
          all.push_back(fmt::format("mirror {} {}.{}", loop, nest_.name, ir::name_of(column)));
      }
    }
    return all.empty() ? Words{} : Words{random_.pick(all)};
  }

  Words layout() {
    if (!is_private() || nest_.axes.empty()) return {};
    Words dimensions;
    for (const Axis& axis : nest_.axes) {
      const std::string block = random_.one_in(2) ? factor() : "";
      dimensions.push_back(ir::name_of(axis) + (block.empty() ? "" : "/" + block));
      if (!block.empty()) dimensions.push_back(ir::name_of(axis) + "%" + block);
    }
    random_.shuffle(dimensions);
    return {"layout " + nest_.name + " " + join(dimensions, " ")};
  }

  Words compute_with() {
    const std::vector<NestId> readers = plan_.readers(id_);
    if (!nest_.is<schedule::Recurrence>() || readers.empty()) return {};
    return on_loop("compute_with " + plan_[random_.pick(readers)].name + " {}", true);
  }

  Words compute_at() {
    const std::vector<NestId> readers = plan_.readers(id_);
    if (!is_private() || readers.empty()) return {};
    const Nest* host = &plan_[readers.back()];
    if (host->level && (readers.size() > 1 || random_.one_in(4))) host = &plan_[host->level->nest];
    std::vector<Loop> loops = host->loops;
    std::erase_if(loops, [](const Loop& loop) { return loop.kind == LoopKind::Vector; });
    if (loops.empty()) return {};
    return {fmt::format("compute_at {} {}.{}", nest_.name, host->name,
                        ir::name_of(random_.pick(loops).axis))};
  }

  const Plan& plan_;
  Random& random_;
  NestId id_;
  const Nest& nest_;
};

/// A stage that is computed anew at each point of its reader can take minutes, and pass for a hang.
constexpr double most_steps = 1e9;

/// About how many statements run, going by the first step of each loop.
double steps_in(ir::Block& block, ir::Substitution values) {
  double total = 0;
  for (ir::Statement& statement : block) {
    double repeats = 1;
    if (const auto* loop = statement.as<ir::For>()) {
      const auto steps = to_integer(ir::substitute(loop->end - loop->begin, values));
      repeats = static_cast<double>(std::max<std::int64_t>(steps.value_or(1), 1));
      values[loop->variable] = ir::substitute(loop->begin, values);
    }
    ++total;
    ir::for_each_block(statement, [&](ir::Block& in) { total += repeats * steps_in(in, values); });
  }
  return total;
}

bool is_too_slow(ir::Function& function, const Sizes& sizes) {
  ir::Substitution values;
  for (const Expr& size : function.parameters.sizes) {
    if (!ir::is_computed_size(size)) values[size] = ir::make_index(sizes.at(ir::name_of(size)));
  }
  return steps_in(function.body, std::move(values)) > most_steps;
}

/// NVRTC can take over a minute on a thousand divisions by sizes, which passes for a hang too.
constexpr double most_divisions = 400;

/// How many of them there are once all is unrolled.
double divisions_in(ir::Block& block) {
  double total = 0;
  std::vector<Expr> own;
  for (ir::Statement& statement : block) {
    const auto* loop = statement.as<ir::For>();
    const bool is_unrolled = loop != nullptr && ir::is_tile(loop->kind);
    const auto copies = static_cast<double>(is_unrolled ? to_integer(loop->end).value_or(1) : 1);
    ir::for_each_block(statement, [&](ir::Block& in) { total += copies * divisions_in(in); });
    ir::for_each_expression(statement, [&](const Expr& e) { own.push_back(e); });
  }
  ir::visit(own, [&](const Expr& e) {
    if ((e->op == ir::Op::FloorDiv || e->op == ir::Op::Mod) && !ir::is_const(e->operands[1]))
      ++total;
  });
  return total;
}

}  // namespace

Schedule draw_schedule(const Trial& trial, Schedule start, Random& random,
                       const std::function<void(const Schedule&)>& announce, const Report& report) {
  announce(start);
  const Plan plain = schedule::import_graph(
      ir::expand_complex(ir::Graph(trial.program.inputs, trial.program.outputs)),
      trial.options.sizes);
  ir::Target target{.threads = trial.options.threads};
  if (trial.options.target == Device::Cuda) {
    target.gpu = {.shared_bytes = ir::Gpu::static_shared_bytes,
                  .repeatable = trial.options.repeatable};
  }
  const auto ignore = [](std::string_view) {};
  Plan plan = schedule::apply_schedule(plain, start);
  for (auto tries = random.below(12 + 8 * std::min<std::int64_t>(std::ssize(plan.order()), 5));
       tries > 0; --tries) {
    Proposal proposal(plan, random);
    const Words directives = target.gpu ? proposal.on_gpu() : proposal.on_cpu();
    if (directives.empty()) continue;
    try {
      Schedule longer = start;
      for (const std::string& directive : directives) longer.add(directive);
      announce(longer);
      Plan changed = schedule::apply_schedule(plain, longer);
      ir::Function function = lowering::build_loops(changed, {}, target, ignore);
      if (is_too_slow(function, trial.sizes)) continue;
      if (target.gpu && divisions_in(function.body) > most_divisions) continue;
      if (target.gpu) lowering::synchronise_launches(function, target, ignore);
      plan = std::move(changed);
      start = std::move(longer);
      report("proposals", "accepted");
    } catch (const Error&) {
      report("proposals", "refused");
    }
  }
  return start;
}

}  // namespace texc::fuzz
