// The schedule as a value: a list of directives.

#include "texc/schedule.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/match.h"
#include "base/quoting.h"
#include "ir/limits.h"
#include "ir/print_expr.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "schedule/directive.h"

namespace texc {

using namespace schedule;

namespace {

/// Each block makes a version, and there may be no more of those.
constexpr int max_schedule_nesting = 16;

std::string named(std::string_view first, std::string_view second = {}) {
  return first.empty() && second.empty() ? "" : fmt::format(" as {} {}", first, second);
}

/// How deep the schedule's blocks nest, its own included.
int nesting_of(const Schedule& schedule) {
  int deepest = 0;
  for (const Directive& directive : schedule.directives()) {
    if (const auto* fork = directive.as<Specialization>())
      deepest = std::max(deepest, nesting_of(fork->alternative));
  }
  return deepest + 1;
}

std::string spelled(const Expr& condition) {
  ir::ExprPrinter printer;
  for (const Expr& size : ir::collect({condition}, ir::Op::Var)) {
    printer.set_name(size, name_of_size(ir::name_of(size)));
  }
  return printer(condition);
}

void print(const Schedule& schedule, const std::string& indent, std::string& text) {
  for (const Directive& directive : schedule.directives()) {
    match(
        directive.content,
        [&](const Comment& comment) { text += fmt::format("{}# {}\n", indent, comment.text); },
        [&](const Command& command) { text += fmt::format("{}{}\n", indent, spelling(command)); },
        [&](const Specialization& fork) {
          text += fmt::format("{}specialize {} {{\n", indent, spelled(fork.condition));
          print(fork.alternative, indent + "  ", text);
          text += indent + "}\n";
        });
  }
}

}  // namespace

Schedule::Schedule() = default;
Schedule::Schedule(const Schedule&) = default;
Schedule::Schedule(Schedule&&) noexcept = default;
Schedule& Schedule::operator=(const Schedule&) = default;
Schedule& Schedule::operator=(Schedule&&) noexcept = default;
Schedule::~Schedule() = default;

Schedule& Schedule::append(Directive directive) {
  directives_.push_back(std::move(directive));
  return *this;
}

Schedule& Schedule::add(std::string_view directive) { return append({parse_command(directive)}); }

Schedule& Schedule::comment(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return append({Comment{std::move(text)}});
}

Schedule& Schedule::specialize(const Expr& condition, const Schedule& alternative) {
  const Expr checked = ir::as_condition(condition, "the condition of specialize");
  ir::check_depth(condition, "the condition of specialize");
  if (nesting_of(alternative) >= max_schedule_nesting) {
    fail("the blocks of a schedule may nest at most {} deep", max_schedule_nesting);
  }
  ir::visit({condition}, [](const Expr& e) {
    if (e->op == ir::Op::Read || e->op == ir::Op::Reduce ||
        (e->op == ir::Op::Var && !ir::is_size(e))) {
      fail("the condition of specialize may use only sizes, but uses {}", to_string(e));
    }
  });
  return append({Specialization{checked, alternative}});
}

Schedule& Schedule::split(std::string_view loop, std::int64_t factor, std::string_view outer,
                          std::string_view inner) {
  return add(fmt::format("split {} {}{}", loop, factor, named(outer, inner)));
}

Schedule& Schedule::partition(std::string_view loop, std::int64_t parts, std::string_view outer,
                              std::string_view inner) {
  return add(fmt::format("partition {} {}{}", loop, parts, named(outer, inner)));
}

Schedule& Schedule::tile(std::string_view first, std::string_view second, std::int64_t first_factor,
                         std::int64_t second_factor) {
  return add(fmt::format("tile {} {} {} {}", first, second, first_factor, second_factor));
}

Schedule& Schedule::fuse(std::string_view outer, std::string_view inner, std::string_view fused) {
  return add(fmt::format("fuse {} {}{}", outer, inner, named(fused)));
}

Schedule& Schedule::reorder(std::string_view stage, const std::vector<std::string>& axes) {
  return add(fmt::format("reorder {} {}", stage, join(axes, " ")));
}

Schedule& Schedule::unroll(std::string_view loop) { return add(fmt::format("unroll {}", loop)); }

Schedule& Schedule::vectorize(std::string_view loop) {
  return add(fmt::format("vectorize {}", loop));
}

Schedule& Schedule::parallel(std::string_view loop) {
  return add(fmt::format("parallel {}", loop));
}

Schedule& Schedule::parallel_above(std::string_view loop, std::int64_t points) {
  return add(fmt::format("parallel_above {} {}", loop, points));
}

Schedule& Schedule::prefetch(std::string_view tensor, std::string_view loop,
                             std::int64_t distance) {
  return add(fmt::format("prefetch {} {} {}", tensor, loop, distance));
}

Schedule& Schedule::compute_inline(std::string_view stage) {
  return add(fmt::format("compute_inline {}", stage));
}

Schedule& Schedule::compute_at(std::string_view stage, std::string_view loop) {
  return add(fmt::format("compute_at {} {}", stage, loop));
}

Schedule& Schedule::compute_with(std::string_view stage, std::string_view loop) {
  return add(fmt::format("compute_with {} {}", stage, loop));
}

Schedule& Schedule::online_softmax(std::string_view stage, std::int64_t steps, std::int64_t runs) {
  return add(
      fmt::format("online_softmax {} {} {}", stage, steps, runs == 1 ? "" : std::to_string(runs)));
}

Schedule& Schedule::read_copy(std::string_view copy, std::string_view reader) {
  return add(fmt::format("read_copy {} {}", copy, reader));
}

Schedule& Schedule::recompute(std::string_view stage, std::string_view reader,
                              std::string_view name) {
  return add(fmt::format("recompute {} {}{}", stage, reader, named(name)));
}

Schedule& Schedule::cache_read(std::string_view tensor, std::string_view reader,
                               std::string_view name) {
  return add(fmt::format("cache_read {} {}{}", tensor, reader, named(name)));
}

Schedule& Schedule::cache_write(std::string_view stage, std::string_view name) {
  return add(fmt::format("cache_write {}{}", stage, named(name)));
}

Schedule& Schedule::layout(std::string_view stage, const std::vector<std::string>& dimensions) {
  return add(fmt::format("layout {} {}", stage, join(dimensions, " ")));
}

Schedule& Schedule::rfactor(std::string_view loop, std::string_view name) {
  return add(fmt::format("rfactor {}{}", loop, named(name)));
}

Schedule& Schedule::merge(std::string_view stage, std::string_view sibling) {
  return add(fmt::format("merge {} {}", stage, sibling));
}

Schedule& Schedule::hoist(std::string_view loop) { return add(fmt::format("hoist {}", loop)); }

Schedule& Schedule::hoist_scales(std::string_view stage) {
  return add(fmt::format("hoist_scales {}", stage));
}

Schedule& Schedule::repack(std::string_view loop) { return add(fmt::format("repack {}", loop)); }

Schedule& Schedule::separate(std::string_view loop, std::string_view name) {
  return add(fmt::format("separate {}{}", loop, named(name)));
}

Schedule& Schedule::expand(std::string_view stage) { return add(fmt::format("expand {}", stage)); }

Schedule& Schedule::precompute(std::string_view loop, std::string_view name) {
  return add(fmt::format("precompute {}{}", loop, named(name)));
}

Schedule& Schedule::mirror(std::string_view row, std::string_view column, std::string_view name) {
  return add(fmt::format("mirror {} {}{}", row, column, named(name)));
}

Schedule& Schedule::polyphase(std::string_view stage, std::string_view name) {
  return add(fmt::format("polyphase {}{}", stage, named(name)));
}

Schedule& Schedule::stack(std::string_view stage, std::string_view sibling, std::string_view name) {
  return add(fmt::format("stack {} {}{}", stage, sibling, named(name)));
}

Schedule& Schedule::one_pass(std::string_view stage, std::int64_t steps) {
  return add(fmt::format("one_pass {} {}", stage, steps));
}

Schedule& Schedule::split_scan(std::string_view scan, std::int64_t steps) {
  return add(fmt::format("split_scan {} {}", scan, steps));
}

Schedule& Schedule::merge_scatters(std::string_view scatter) {
  return add(fmt::format("merge_scatters {}", scatter));
}

Schedule& Schedule::winograd(std::string_view loop) {
  return add(fmt::format("winograd {}", loop));
}

Schedule& Schedule::integer_winograd(std::string_view loop, std::int64_t results) {
  return add(fmt::format("integer_winograd {} {}", loop, results));
}

Schedule& Schedule::pad(std::string_view stage, std::int64_t elements) {
  return add(fmt::format("pad {} {}", stage, elements));
}

Schedule& Schedule::bind(std::string_view loop, std::string_view gpu_axis) {
  return add(fmt::format("bind {} {}", loop, gpu_axis));
}

Schedule& Schedule::scope(std::string_view stage, std::string_view memory) {
  return add(fmt::format("scope {} {}", stage, memory));
}

Schedule& Schedule::double_buffer(std::string_view stage) {
  return add(fmt::format("double_buffer {}", stage));
}

Schedule& Schedule::pipeline(std::string_view stage, std::int64_t stages) {
  return add(fmt::format("pipeline {} {}", stage, stages));
}

Schedule& Schedule::swizzle(std::string_view stage) {
  return add(fmt::format("swizzle {}", stage));
}

Schedule& Schedule::align(std::string_view loop, std::string_view tensor) {
  return add(fmt::format("align {} {}", loop, tensor));
}

Schedule& Schedule::tensorize(std::string_view loop, std::string_view instruction) {
  return add(fmt::format("tensorize {} {}", loop, instruction));
}

Schedule& Schedule::sort(std::string_view scatter) { return add(fmt::format("sort {}", scatter)); }

std::string to_string(const Schedule& schedule) {
  std::string text = "schedule {\n";
  print(schedule, "  ", text);
  return text + "}\n";
}

}  // namespace texc
