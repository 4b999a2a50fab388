#include "autoschedule/gpu/shared_copies.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "autoschedule/gpu/rules.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "ir/stage.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Computing an element again in each block that copies it may cost this many instructions in all.
constexpr double recompute_budget = 256;
/// A tensor that more blocks copy than this repays a launch that makes their copies plain.
constexpr double copies_worth_a_launch = 2;

/// The one load of a value that is that or zero, as padding is.
Expr padded_load(Expr value) {
  while (value->op == Op::Opaque || (value->op == Op::Select && is_const(value->operands[2]) &&
                                     value->operands[2]->value == 0))
    value = Expr(value->operands[value->op == Op::Select ? 1 : 0]);
  return value->op == Op::Load && !is_gather(value) ? value : Expr();
}

/// Computes the copy's source as it is copied, if that is cheaper than a launch of its own.
void inline_source(ScheduleBuilder& builder, NestId copy, const SharedOperand& operand) {
  const Plan& plan = builder.plan();
  const std::optional<NestId> source = plan.producer(buffer_of(plan.loads(copy).front()));
  if (!source || plan[*source].reduces() || !obstacle_to_inlining(plan, *source).empty()) return;
  const Nest& nest = plan[*source];
  const auto is_hindered = [&](NestId reader) {
    return reader != copy && (plan[reader].level || !plan[reader].relations.empty() ||
                              builder.points(plan[reader]) > builder.points(nest.axes));
  };
  const bool is_too_dear =
      operand.layout.needs_vectors
          ? !padded_load(nest.values.front()).defined() && operand.copies > copies_worth_a_launch
          : instruction_count(nest.values) * operand.copies > recompute_budget;
  if (is_too_dear || nest.is_in_step || std::ranges::any_of(plan.readers(*source), is_hindered))
    return;
  builder.apply<compute_inline>(*source);
}

/// Stores the nest with the dimensions of `last` innermost.
void move_last(ScheduleBuilder& builder, NestId id, const std::vector<std::size_t>& last) {
  Layout layout{id, {}};
  std::vector<StorageDimension>& stored = layout.dimensions;
  for (std::size_t d = 0; d < builder.plan()[id].axes.size(); ++d) stored.push_back({d});
  for (const std::size_t d : last) {
    const auto moved = std::ranges::find(stored, d, &StorageDimension::axis);
    std::rotate(moved, moved + 1, stored.end());
  }
  if (!std::ranges::is_sorted(stored, {}, &StorageDimension::axis))
    builder.apply<set_layout>(layout);
}

std::size_t dimension_along(const Expr& load, const Expr& axis) {
  return static_cast<std::size_t>(
      std::ranges::find_if(load->operands, [&](const Expr& e) { return uses(e, axis); }) -
      load->operands.begin());
}

/// Has the copy read from a tensor whose rows run along its own `axis`, and start at whole vectors.
void rearrange_source(ScheduleBuilder& builder, NestId copy, const Expr& axis, double copies) {
  const Plan& plan = builder.plan();
  const Expr load = padded_load(plan[copy].values.front());
  if (!load.defined()) return;
  const BufferPtr buffer = buffer_of(load);
  const std::size_t d = dimension_along(load, axis);
  if (d == load->operands.size() || Linear::of(load->operands[d]).coefficient_of(axis) != 1) return;
  const Expr& length = buffer->shape[d];
  const std::int64_t padding =
      is_const(length) ? round_up(length->value, lanes_of(buffer->dtype)) - length->value : 0;
  const auto is_single = [](const Expr& extent) { return is_const(extent, 1); };
  const bool is_last = std::all_of(buffer->shape.begin() + static_cast<std::ptrdiff_t>(d) + 1,
                                   buffer->shape.end(), is_single);
  if (is_last && padding == 0) return;

  const std::optional<NestId> producer = plan.producer(buffer);
  const bool is_own = producer && plan.readers(*producer).size() == 1 &&
                      !plan[*producer].is_in_step &&
                      (plan[*producer].is<Map>() || plan[*producer].reduces()) &&
                      obstacle_to_layout(plan, *producer).empty();
  if (!is_own && !builder.is_constant(buffer) && copies <= copies_worth_a_launch) return;
  builder.explain("{} is stored so that {} can be copied in vectors.", buffer->name,
                  plan[copy].name);
  const NestId packed = is_own ? *producer : builder.cache_read(buffer, {copy}, "_packed");
  move_last(builder, packed, {d});
  if (padding > 0) builder.apply<pad_rows>(packed, padding);
  if (!is_own) map_elements(builder, packed);
}

/// Whether each box starts at a whole vector along an index, if its tensor's rows do.
bool starts_at_vector(const Expr& index, const BlockTile& tile, std::int64_t lanes) {
  const Linear sum = Linear::of(index);
  return sum.constant % lanes == 0 && std::ranges::all_of(sum.terms, [&](const Term& term) {
           const auto steps = tile.find(term.atom);
           const bool may_be_multiple = term.atom->op == Op::Mul;
           return may_be_multiple ||
                  term.coefficient * (steps == tile.end() ? 1 : steps->second) % lanes == 0;
         });
}

/// Shares out the copy's loops so that neighbouring threads read neighbouring elements.
void copy_together(ScheduleBuilder& builder, NestId id, const Expr& read_as, const BlockTile& tile,
                   BlockShape block) {
  const Plan& plan = builder.plan();
  const std::vector<std::int64_t> box = box_of(read_as, tile);
  const AccessAnalysis analysis(builder, RemainingLoops::whole(plan, id), /*merge=*/false);
  std::size_t last = box.size() - 1;
  for (std::size_t d = 0; d < box.size() && !analysis.reads.empty(); ++d) {
    if (analysis.reads.front().steps[d] == Step::Next && box[d] > 1) last = d;
  }
  std::vector<Dimension> order = analysis.dimensions;
  std::rotate(order.begin() + static_cast<std::ptrdiff_t>(last),
              order.begin() + static_cast<std::ptrdiff_t>(last) + 1, order.end());
  Loops loops;
  for (const Dimension& dimension : order) loops.push_back(dimension.loops.front());
  builder.reorder(loops);

  // Where sizes are symbolic, the kernel tests the alignment as it runs.
  const std::int64_t elements =
      std::reduce(box.begin(), box.end(), std::int64_t{1}, std::multiplies());
  const std::int64_t threads = block.along_x * block.along_y;
  const std::int64_t bytes = bytes_of(read_as.dtype());
  const bool is_transposed = analysis.write.steps[last] != Step::Next;
  std::int64_t lanes = lanes_of(read_as.dtype());
  if (is_transposed ? suits_pipeline(builder, id) && bytes >= Gpu::bank_bytes
                    : plan[id].storage.row_padding % lanes != 0)
    lanes = 1;
  while (lanes > 1 && (box[last] % lanes != 0 ||
                       (elements < lanes * threads && lanes * bytes > Gpu::bank_bytes) ||
                       !starts_at_vector(read_as->operands[last], tile, lanes)))
    lanes /= 2;
  for (const Access& read : analysis.reads) {
    if (!read.moves(last)) continue;
    const std::optional<NestId> producer = plan.producer(buffer_of(read.load));
    const bool is_rearranged = producer && (plan[*producer].storage.row_padding > 0 ||
                                            !plan[*producer].storage.layout.empty());
    if (read.steps[last] != Step::Next ||
        (read.load->needs_guard && !suits_pipeline(builder, id)) ||
        (!is_rearranged &&
         !starts_aligned(plan[id], order.back(), read.load, lanes).value_or(true)))
      lanes = 1;
  }

  LoopId loop = flatten(builder, order, lanes, "element").loop;
  builder.apply<bind_loop>(split_off(builder, loop, block.along_x, "thread"), LoopKind::ThreadX);
  if (block.along_y > 1)
    builder.apply<bind_loop>(split_off(builder, loop, block.along_y, "warp"), LoopKind::ThreadY);
  builder.apply<unroll>(loop);
}

}  // namespace

bool has_linear_indices(const Expr& load) {
  const auto is_linear = [](const Expr& index) {
    const auto is_plain = [](const Term& term) {
      return term.atom->op == Op::Var || is_size_formula(term.atom);
    };
    return index->is_index && std::ranges::all_of(Linear::of(index).terms, is_plain);
  };
  return !load->needs_guard && std::ranges::all_of(load->operands, is_linear);
}

std::vector<std::int64_t> box_of(const Expr& load, const BlockTile& tile) {
  std::vector<std::int64_t> box;
  for (const Expr& index : load->operands) {
    std::int64_t& extent = box.emplace_back(1);
    for (const auto& [atom, coefficient] : Linear::of(index).terms) {
      if (const auto steps = tile.find(atom); steps != tile.end())
        extent += std::abs(coefficient) * (steps->second - 1);
    }
  }
  return box;
}

std::optional<Expr> marker_for(const Plan& plan, NestId id, const Expr& load) {
  std::vector<Expr> others = plan.loads(id);
  std::erase_if(others,
                [&](const Expr& e) { return e.same_as(load) || buffer_of(e) != buffer_of(load); });
  if (position(collect(plan[id].values, Op::Load), load) >= 0) return std::nullopt;
  if (others.empty()) return Expr();
  for (const Axis& axis : plan[id].axes) {
    const auto is_along = [&](const Expr& e) { return uses(e, axis); };
    if (is_along(load) && std::ranges::none_of(others, is_along)) return axis;
  }
  return std::nullopt;
}

bool suits_pipeline(const ScheduleBuilder& builder, NestId copy) {
  return gpu_of(builder).copies_asynchronously() &&
         padded_load(builder.plan()[copy].values.front()).defined();
}

NestId share_operand(ScheduleBuilder& builder, const SharedOperand& operand, const BlockTile& tile,
                     const LoopId& level, BlockShape block) {
  const Plan& plan = builder.plan();
  const NestId copy =
      builder.cache_read(buffer_of(operand.load), {operand.reader, operand.marker}, "_tile");
  // The copy may hold only the elements that are sampled, so the read has changed.
  const Expr load =
      *std::ranges::find(plan.loads(operand.reader), plan[copy].results.front(), buffer_of);
  std::vector<std::size_t> last;
  for (const Expr& axis : operand.layout.innermost) last.push_back(dimension_along(load, axis));

  inline_source(builder, copy, operand);
  if (operand.layout.needs_vectors)
    rearrange_source(builder, copy, plan[copy].axes[last.back()], operand.copies);
  builder.apply<compute_at>(copy, level);
  move_last(builder, copy, last);
  if (operand.layout.padding > 0) builder.apply<pad_rows>(copy, operand.layout.padding);
  if (operand.layout.is_swizzled) builder.apply<swizzle>(copy);
  copy_together(builder, copy, load, tile, block);
  return copy;
}

}  // namespace texc::autoschedule
