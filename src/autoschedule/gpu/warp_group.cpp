#include "autoschedule/gpu/warp_group.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "autoschedule/gpu/contraction.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "ir/math_function.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/product.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t side = Gpu::fragment_side;
/// Scores that sum over more features are too dear to compute twice.
constexpr std::int64_t most_features = 256;
/// A softmax and its gradient put so many maps between a product and a sum.
constexpr int most_maps = 6;
/// What a thread's tiles may take of its 255 registers.
constexpr std::int64_t most_tile_registers = 160;
/// Shared memory for the alignment of the boxes.
constexpr std::int64_t slack_bytes = 2 << 10;

/// Where a load has the row itself as an index, and where it steps with the key.
std::optional<std::pair<std::size_t, std::size_t>> tile_dimensions(const Expr& load,
                                                                   const Expr& row,
                                                                   const Expr& key) {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> keys;
  for (std::size_t d = 0; d < load->operands.size(); ++d) {
    const Expr& index = load->operands[d];
    if (index->reads_memory || !index->is_index) return std::nullopt;
    if (uses(index, row)) rows.push_back(d);
    if (uses(index, key)) keys.push_back(d);
  }
  if (rows.size() != 1 || keys.size() != 1 || !load->operands[rows[0]].same_as(row) ||
      uses(simplify(load->operands[keys[0]] - key), key))
    return std::nullopt;
  return std::pair(rows[0], keys[0]);
}

std::optional<NestId> scores_within(const Plan& plan, const Expr& load, const Expr& row,
                                    const Expr& key, int maps) {
  const std::optional<NestId> id = plan.producer(buffer_of(load));
  const auto dimensions = tile_dimensions(load, row, key);
  if (!id || !dimensions) return std::nullopt;
  const Nest& nest = plan[*id];
  if (nest.is_pinned || !obstacle_to_sharing_work(nest).empty()) return std::nullopt;
  if (nest.reduces()) {
    const Axis& depth = nest.reduce_axes.front();
    const bool suits = nest.reduce_axes.size() == 1 && nest.combiner->kind == ReducerKind::Sum &&
                       SumConditions(plan, *id).on_terms.empty() && is_const(depth.lo(), 0) &&
                       is_const(depth.hi()) && depth.hi()->value >= shortest_contraction &&
                       depth.hi()->value <= most_features;
    return suits ? id : std::nullopt;
  }
  if (!nest.is<Map>() || maps == 0) return std::nullopt;
  for (const Expr& inner : plan.loads(*id)) {
    if (const auto found = scores_within(plan, inner, nest.axes[dimensions->first],
                                         nest.axes[dimensions->second], maps - 1))
      return found;
  }
  return std::nullopt;
}

/// Whether a box of the load has a constant size, given that rows stay within their group.
bool has_box(const Expr& load, const WarpGroup::Member& member, const Expr& depth) {
  const auto stands_still = [&](const Term& term) {
    const Expr& atom = term.atom;
    const bool counts_groups = atom->op == Op::FloorDiv && atom->operands[0].same_as(member.row) &&
                               is_const(atom->operands[1]);
    return atom->op == Op::Var
               ? term.coefficient > 0
               : counts_groups || !uses_any(atom, {member.row, member.key, member.column, depth});
  };
  return !load->needs_guard && std::ranges::all_of(load->operands, [&](const Expr& index) {
    return index->is_index && std::ranges::all_of(Linear::of(index).terms, stands_still);
  });
}

std::int64_t extent_of(const Nest& nest, const Expr& axis) {
  for (const Axis& each : nest.all_axes()) {
    if (each.same_as(axis)) return each.hi()->value;
  }
  return 0;
}

}  // namespace

std::optional<NestId> scores_behind(const Plan& plan, const Expr& load, const Expr& row,
                                    const Expr& key) {
  return scores_within(plan, load, row, key, most_maps);
}

bool takes_exp(const Plan& plan, NestId id, const Expr& row, const Expr& key) {
  const auto is_exp = [](const Expr& e) { return math_function(e) == MathFunction::Exp; };
  return std::ranges::any_of(collect(plan[id].expressions(), Op::Math), is_exp) ||
         std::ranges::any_of(plan.loads(id), [&](const Expr& load) {
           if (!scores_behind(plan, load, row, key)) return false;
           const NestId tile = plan.producer(buffer_of(load)).value();
           const auto [rows, keys] = tile_dimensions(load, row, key).value();
           return takes_exp(plan, tile, plan[tile].axes[rows], plan[tile].axes[keys]);
         });
}

bool WarpGroup::is_product(const Member& member) const {
  const Nest& nest = plan_[member.id];
  return nest.reduces() && position(nest.axis_variables(), member.column) >= 0;
}

Expr WarpGroup::features_of(const Member& member) const {
  return member.columns_are_keys() ? plan_[member.id].reduce_axes.front() : member.column;
}

bool WarpGroup::uses_tensor_cores(const Member& member) const {
  const Nest& nest = plan_[member.id];
  const MatrixInstruction* instruction =
      is_product(member) ? matrix_instruction_for(nest, gpu_of(builder_)) : nullptr;
  if (instruction == nullptr ||
      uses(conjunction(SumConditions(plan_, member.id).on_terms), member.column))
    return false;
  std::array<Expr, 2> factors = summed_factors(nest).value();
  if (uses(factors[0], member.column)) std::swap(factors[0], factors[1]);
  return !uses(factors[0], member.column) && factors[1]->op == Op::Load &&
         uses(factors[1], member.column) && uses(factors[1], nest.reduce_axes.front());
}

/// What a product reads of tensors that are not tiles. Many threads need each element of those.
std::vector<WarpGroup::Operand> WarpGroup::operands_of(const Member& member) const {
  std::vector<Operand> operands;
  if (!is_product(member)) return operands;
  for (const Expr& load : collect(plan_[member.id].operands, Op::Load)) {
    if (uses(load, features_of(member))) operands.push_back({member, load});
  }
  return operands;
}

NestId WarpGroup::own_copy(NestId producer, NestId reader) {
  if (plan_.readers(producer).size() == 1 && !plan_[producer].is_output()) return producer;
  return builder_.apply<recompute>(producer, reader, NewName{});
}

/// The maps between the member and its scores become part of it.
bool WarpGroup::absorb_maps(const Member& member) {
  for (;;) {
    const std::vector<Expr>& loads = plan_.loads(member.id);
    const auto map = std::ranges::find_if(loads, [&](const Expr& load) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      return producer && plan_[*producer].is<Map>() && std::ranges::count(steps_, *producer) == 0 &&
             scores_behind(plan_, load, member.row, member.key);
    });
    if (map == loads.end()) return true;
    const NestId copy = own_copy(plan_.producer(buffer_of(*map)).value(), member.id);
    if (!obstacle_to_inlining(plan_, copy).empty()) return false;
    builder_.apply<compute_inline>(copy);
  }
}

bool WarpGroup::add_producers(const Member& member) {
  for (const Expr& load : std::vector(plan_.loads(member.id))) {
    const std::optional<NestId> producer = plan_.producer(buffer_of(load));
    if (!producer || std::ranges::count(members_, *producer, &Member::id) > 0) continue;
    const bool is_step = std::ranges::count(steps_, *producer) > 0;
    const auto dimensions =
        member.key.defined() ? tile_dimensions(load, member.row, member.key) : std::nullopt;
    if (!is_step && !(dimensions && scores_behind(plan_, load, member.row, member.key))) continue;

    const auto is_elsewhere = [&](const Expr& other) {
      return plan_[*producer].writes(buffer_of(other)) && !same(other->operands, load->operands);
    };
    const int row = position(load->operands, member.row);
    // A reduction's epilogue runs after the steps, when the tile is gone.
    const bool is_late = !is_step && plan_[member.id].reduces() && !member.columns_are_keys() &&
                         position(collect(plan_[member.id].values, Op::Load), load) >= 0;
    if (row < 0 || is_late || std::ranges::any_of(plan_.loads(member.id), is_elsewhere) ||
        (!member.columns_are_keys() && dimensions && uses(load, member.column)))
      return false;
    const NestId id = is_step ? *producer : own_copy(*producer, member.id);
    const Nest& nest = plan_[id];
    const Expr key = dimensions       ? Expr(nest.axes[dimensions->second])
                     : nest.reduces() ? Expr(nest.reduce_axes.front())
                                      : Expr();
    if (!add({id, nest.axes[row], key, key})) return false;
  }
  return true;
}

bool WarpGroup::add(const Member& member) {
  if (std::ranges::count(members_, member.id, &Member::id) > 0) return true;
  members_.push_back(member);
  if (member.key.defined() && !absorb_maps(member)) return false;
  const Nest& nest = plan_[member.id];
  if (is_product(member)) {
    free_from_scales(builder_, member.id);
    // Otherwise each of a row's threads would compute every weight.
    if (!member.columns_are_keys() && !uses_tensor_cores(member) && !nest.is_in_step &&
        !hoistable_parts(nest, member.column).empty())
      std::ranges::move(builder_.apply<hoist>(LoopId{member.id, member.column}),
                        std::back_inserter(steps_));
    for (const auto& [reader, load] : operands_of(member)) {
      if (!has_box(load, member, nest.reduce_axes.front()) || !marker_for(plan_, member.id, load))
        return false;
    }
  }
  return add_producers(member);
}

std::int64_t WarpGroup::rows_sharing_keys() const {
  std::int64_t group = 0;
  for (const Member& member : members_) {
    for (const auto& [reader, load] : operands_of(member)) {
      if (!uses(load, member.key)) continue;
      for (const Expr& index : load->operands) {
        for (const auto& [atom, coefficient] : Linear::of(index).terms) {
          if (uses(atom, member.row))
            group = std::gcd(group, atom->op == Op::FloorDiv ? atom->operands[1]->value : 1);
        }
      }
    }
  }
  return group == 0 ? open_bound : group;
}

BlockTile WarpGroup::tile_of(const Member& member, const WarpShape& shape) const {
  const Nest& nest = plan_[member.id];
  const Expr features = features_of(member);
  std::int64_t unit = 1;
  if (uses_tensor_cores(member))
    unit = member.columns_are_keys() ? slice_length(summed_factors(nest).value()[0].dtype()) : side;
  return {{member.row, shape.rows * shape.warps},
          {member.key, shape.keys},
          {features, round_up(extent_of(nest, features), unit)}};
}

std::int64_t WarpGroup::shared_bytes(const WarpShape& shape) const {
  std::int64_t total = 0;
  for (const Member& member : members_) {
    for (const Operand& operand : operands_of(member)) {
      std::vector<std::int64_t> box = box_of(operand.load, tile_of(member, shape));
      box.back() += layout_of(operand).padding;
      total +=
          std::reduce(box.begin(), box.end(), bytes_of(operand.load.dtype()), std::multiplies()) *
          (uses(operand.load, member.key) ? shape.stages : 1);
    }
  }
  return total;
}

std::int64_t WarpGroup::registers(const WarpShape& shape) const {
  std::int64_t per_row = 0;
  for (const Member& member : members_) {
    if (!is_product(member)) continue;
    const Nest& nest = plan_[member.id];
    const auto words = static_cast<std::int64_t>(
        nest.accumulators.size() *
        std::max<std::size_t>(size_of(nest.accumulators.front().dtype()) / 4, 1));
    // Without tensor cores, a step's accumulators are apart from those of the steps before.
    const std::int64_t copies = nest.is_in_step && !uses_tensor_cores(member) ? 2 : 1;
    per_row +=
        words * (member.columns_are_keys() ? shape.keys : copies * extent_of(nest, member.column));
  }
  return round_up(shape.rows, side) * per_row / Gpu::warp;
}

std::vector<WarpShape> WarpGroup::shapes(std::int64_t rows, double others,
                                         std::int64_t keys) const {
  const Gpu& gpu = gpu_of(builder_);
  const std::int64_t group = rows_sharing_keys();
  const auto lacks_tensor_cores = [&](const Member& member) {
    return is_product(member) && !uses_tensor_cores(member);
  };
  const std::int64_t most_keys = std::max(
      power_of_two_for(static_cast<double>(keys),
                       std::ranges::any_of(members_, lacks_tensor_cores) ? 2 * side : 4 * side),
      2 * side);
  std::vector<WarpShape> found;
  for (const std::int64_t warp_rows : {2 * side, side}) {
    WarpShape shape{
        warp_rows,
        power_of_two_for(static_cast<double>(ceil_div(rows, warp_rows)), tensor_core_warps), 0, 0};
    while (shape.warps > 1 && group % (shape.rows * shape.warps) != 0) shape.warps /= 2;
    if (group % shape.rows != 0) shape.rows = group < side ? group : std::gcd(group, side);
    shape.rows = std::min(shape.rows, round_up(rows, side / 2));
    for (shape.keys = most_keys; shape.keys >= 2 * side; shape.keys /= 2) {
      for (const std::int64_t stages : {3, 2}) {
        shape.stages = stages;
        if (registers(shape) <= most_tile_registers &&
            shared_bytes(shape) <= gpu.shared_bytes - slack_bytes &&
            std::ranges::count(found, shape) == 0)
          found.push_back(shape);
      }
    }
  }
  // Each fragment of keys that a warp loads should serve two of rows, while there are blocks
  // enough. A third stage must leave room for three blocks.
  std::ranges::stable_sort(found, {}, [&](const WarpShape& shape) {
    const double blocks = others * static_cast<double>(ceil_div(rows, shape.rows * shape.warps));
    return (shape.rows > side && blocks < gpu.multiprocessors) ||
           (shape.stages > 2 && 3 * shared_bytes(shape) > gpu.shared_bytes);
  });
  return found;
}

void WarpGroup::bind_tile(const Member& loops) const {
  const NestId id = loops.id;
  const Nest& nest = plan_[id];
  const auto own = std::ranges::find(members_, id, &Member::id);
  const bool multiplies = own != members_.end() && is_product(*own);
  const bool is_tensorized = multiplies && uses_tensor_cores(*own);
  Loops inner{{id, loops.row}};
  if (loops.column.defined()) inner.push_back({id, loops.column});
  if (multiplies) {
    const bool is_scores = own->columns_are_keys();
    LoopId depth{id, is_scores ? Expr(nest.reduce_axes.front()) : loops.key};
    LoopId& whole = is_scores ? depth : inner.back();
    const std::int64_t extent = extent_of(nest, whole.axis);
    const std::int64_t steps = is_tensorized ? tile_of(*own, {}).at(whole.axis)
                               : is_scores   ? std::min<std::int64_t>(extent, shortest_contraction)
                                             : extent;
    if (LoopId outer = whole; steps != extent) whole = split_off(builder_, outer, steps, "inner");
    inner.insert(is_tensorized ? inner.end() : inner.begin(), depth);
  }
  Loops order;
  for (const Role role : {Role::Pure, Role::Reduce}) {
    for (const Loop& loop : nest.loops) {
      if (loop.role == role && std::ranges::count(inner, LoopId{id, loop.axis}) == 0)
        order.push_back({id, loop.axis});
    }
  }
  builder_.reorder(joined({order, inner}));
  if (is_tensorized) return builder_.apply<tensorize>(inner.front(), Instruction{});
  if (multiplies) builder_.apply<unroll>(inner.front());
  builder_.apply<bind_loop>(inner[multiplies ? 1 : 0], LoopKind::WarpRows);
  if (loops.column.defined()) builder_.apply<bind_loop>(inner.back(), LoopKind::WarpColumns);
}

/// Rows of features stay as they are. Without tensor cores, a thread reads 16 bytes from each of
/// several, which the padding puts in different banks.
BoxLayout WarpGroup::layout_of(const Operand& operand) const {
  const Member& member = operand.reader;
  const DType dtype = operand.load.dtype();
  const bool is_swizzled =
      uses_tensor_cores(member) && (member.columns_are_keys() || bytes_of(dtype) < Gpu::bank_bytes);
  return {.innermost = {features_of(member)},
          .padding = is_swizzled ? 0 : lanes_of(dtype),
          .is_swizzled = is_swizzled,
          .needs_vectors = true};
}

void WarpGroup::write(const WarpShape& shape, const LoopId& per_block, const LoopId& per_step,
                      const std::optional<Member>& root) {
  const BlockShape block{Gpu::warp, shape.warps};
  for (const Member& member : members_) {
    const Nest& nest = plan_[member.id];
    const double row_blocks =
        builder_.points({*std::ranges::find_if(
            nest.axes, [&](const Axis& axis) { return axis.same_as(member.row); })}) /
        static_cast<double>(shape.rows * shape.warps);
    for (const Operand& operand : operands_of(member)) {
      const bool moves = uses(operand.load, member.key);
      const SharedOperand shared{member.id, operand.load,
                                 marker_for(plan_, member.id, operand.load).value(),
                                 layout_of(operand), moves ? row_blocks : 1};
      const NestId copy = share_operand(builder_, shared, tile_of(member, shape),
                                        moves ? per_step : per_block, block);
      if (moves) builder_.apply<pipeline>(copy, shape.stages);
    }
    if (root && root->id == member.id) {
      bind_tile(*root);
      continue;
    }
    if (!nest.is_in_step) {
      builder_.apply<compute_at>(member.id, per_step);
      if (uses_tensor_cores(member)) builder_.apply<set_scope>(member.id, Buffer::Kind::Register);
    }
    bind_tile(member);
  }
}

}  // namespace texc::autoschedule
