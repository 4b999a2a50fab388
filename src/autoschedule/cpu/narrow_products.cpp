// Sums of products of narrow integers, and of the quantised floats that stand for such.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "autoschedule/cpu/cost/machine.h"
#include "autoschedule/cpu/rules.h"
#include "ir/simplify.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/quantised/dot_operands.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// The terms of one step of a sum whose weights are unpacked in registers.
constexpr std::int64_t unpacked_block = 32;
/// With more rows than this to share them, weights are better unpacked into panels.
constexpr double most_rows_in_registers = 3;
/// To start on a further nest.
constexpr double nest_cycles = 100;

class NarrowProduct {
 public:
  NarrowProduct(ScheduleBuilder& builder, NestId id, Factors factors)
      : builder_(builder),
        plan_(builder.plan()),
        id_(id),
        nest_(plan_[id]),
        integers_(std::move(factors.integers)),
        floats_(std::move(factors.floats)) {}

  void run() {
    if (is_integer(nest_.operands.front().dtype())) return sum_integers();
    if (integers_.size() == 2) return sum_as_integers();
    if (integers_.size() == 1 && reads_only_constants(plan_, integers_.front())) unpack_weights();
  }

 private:
  /// The reduce axis that fills words best. A short window is left to its stencil.
  Axis packed_axis() const {
    return std::ranges::max(nest_.reduce_axes, {}, [&](const Axis& axis) {
      const auto has_it = [&](const Expr& integer) { return uses(integer, axis); };
      return std::ranges::all_of(integers_, has_it) &&
                     !(slides(axis) && builder_.points({axis}) < 8)
                 ? builder_.points({axis})
                 : 0;
    });
  }

  bool slides(const Axis& axis) const {
    return std::ranges::any_of(collect(integers_, Op::Load), [&](const Expr& load) {
      return std::ranges::any_of(load->operands, [&](const Expr& index) {
        return uses(index, axis) && uses_any(index, nest_.axis_variables());
      });
    });
  }

  /// The elements of a factor that is not constant, counting each once under a window.
  double elements_of(const Expr& factor) const {
    std::vector<Axis> axes = axes_used(nest_, {factor});
    std::erase_if(axes, [&](const Axis& axis) {
      return position(nest_.axis_variables(), axis) < 0 && slides(axis);
    });
    return builder_.points(axes);
  }

  struct Choice {
    Instruction instruction;
    double cycles;
  };

  /// The instruction that is cheapest for runs of `length` terms, unless plain arithmetic is.
  Choice choose_instruction(double length,
                            const std::function<bool(const Expr&)>& may_be_zero_point) {
    const Target& target = builder_.target();
    const double lanes = target.vector_bytes / 4.0;
    const double per_operation =
        builder_.points(nest_) / lanes / machine_of(target).arithmetic_ports;
    const auto widening = [&](const Expr& factor) {
      return reads_only_constants(plan_, factor) ? 0 : elements_of(factor) / lanes;
    };
    const std::vector<Expr> factors = ends_of_distance(plan_, nest_, integers_).value_or(integers_);
    const double reading = widening(factors[0]) + widening(factors[1]);
    // A product of floats and its sum are one instruction, and those of integers are two.
    std::vector<Instruction> candidates{nullptr};
    std::vector<double> prices{(is_float(nest_.operands.front().dtype()) ? 1 : 2) * per_operation +
                               reading};
    for (const std::string& name : target.dot_instructions) {
      const Instruction instruction = &dot_instruction(name);
      const std::optional<DotOperands> operands =
          dot_operands(plan_, factors, *instruction, may_be_zero_point);
      if (!operands) continue;
      // An addition of its own mostly finds a free port.
      const double additions = instruction->accumulates ? 0 : 0.2 / instruction->parts();
      candidates.push_back(instruction);
      prices.push_back((operands->multiplications(length) + additions) * per_operation +
                       reading * (1 + 1.0 / instruction->parts()) + 2 * nest_cycles);
    }
    const std::size_t chosen = builder_.choose(id_, "the instruction", prices);
    return {candidates[chosen], prices[chosen]};
  }

  bool is_same_throughout(const Expr& e) const { return !uses_any(e, nest_.reduce_variables()); }

  void use(Instruction instruction, const LoopId& loop) {
    builder_.explain("{} sums {} products at a time with {}, which is exact for these ranges.",
                     plan_[loop.nest].name, instruction->parts(), instruction->name);
    builder_.apply<tensorize>(loop, instruction);
  }

  /// Takes Winograd's form if that beats a sum of so many cycles.
  bool shares_multiplications(double cycles) {
    const std::optional<NestId> products = consider_winograd(builder_, id_, cycles);
    if (products) NarrowProduct(builder_, *products, factors_of(plan_, plan_[*products])).run();
    return products.has_value();
  }

  void sum_integers() {
    const std::size_t bytes = size_of(nest_.operands.front().dtype());
    if (bytes < size_of(Int32) ||
        (bytes > size_of(Int32) && !sum_fits_int32(plan_, integers_, terms_of(nest_))))
      return;
    const Axis axis = packed_axis();
    const auto [instruction, cycles] = choose_instruction(
        builder_.points({axis}), [&](const Expr& e) { return is_same_throughout(e); });
    if (instruction == nullptr || shares_multiplications(cycles)) return;
    use(instruction, {id_, axis});
    if (is_summed(id_)) write_out(id_);
  }

  /// Whether a further sum runs over its elements, as over the blocks of a quantised product.
  bool is_summed(NestId id) const {
    const std::vector<NestId> readers = plan_.readers(id);
    if (readers.size() != 1 || plan_[id].is_output()) return false;
    const Nest& reader = plan_[readers.front()];
    if (reader.is<Map>())
      return builder_.points(reader) == builder_.points(plan_[id].axes) &&
             is_summed(readers.front());
    return reader.reduces() && builder_.points(reader) == builder_.points(plan_[id].axes);
  }

  void write_out(NestId block) {
    if (!obstacle_to_expanding(plan_[block]).empty()) return;
    builder_.explain("A block of {} is summed in registers.", plan_[block].name);
    builder_.apply<expand>(block);
  }

  /// How many steps of the innermost axis share their scales and zero points, if the sum can be cut
  /// into blocks of that many. It is 0 if all terms share them, and otherwise 1.
  std::int64_t block_length(const std::vector<Expr>& scales, std::int64_t longest) const {
    const Axis& inner = nest_.reduce_axes.back();
    const auto is_shared = [&](const Expr& e) { return is_same_throughout(e); };
    if (longest == 0 && std::ranges::all_of(scales, is_shared)) return 0;
    std::int64_t length = longest;
    for (const Expr& scale : scales) length = std::gcd(length, period_along(scale, inner));
    if (nest_.reduce_axes.size() > 2) return 1;
    if (is_const(inner.hi())) return std::gcd(length, inner.hi()->value);
    return length > 0 && is_const(simplify(inner.hi() % length), 0) ? length : 1;
  }

  /// Returns the nest that sums each block.
  NestId cut_into_blocks(std::int64_t length) {
    Loops blocks = loops_of(id_, nest_.reduce_axes);
    const LoopId inner = blocks.back();
    blocks.pop_back();
    if (blocks.empty() || !is_const(nest_.reduce_axes.back().hi(), length))
      blocks.push_back(builder_.split_into_blocks(inner, length).outer);
    return builder_.rfactor(builder_.fuse(blocks, "block"), "_blocks");
  }

  void sum_as_integers() {
    const std::int64_t length = block_length(floats_, 0);
    const Axis axis = length > 0 ? nest_.reduce_axes.back() : packed_axis();
    const double terms = length > 0 ? static_cast<double>(length) : terms_of(nest_);
    if (length == 1 || !(terms >= 1) || !sum_fits_int32(plan_, integers_, terms)) return;
    const auto may_be_zero_point = [&](const Expr& e) {
      return length > 0 ? period_along(e, axis) % length == 0 : is_same_throughout(e);
    };
    const auto [instruction, cycles] =
        choose_instruction(length > 0 ? terms : builder_.points({axis}), may_be_zero_point);
    if (instruction == nullptr) return;
    builder_.explain("The scales of {} leave its sum, which is then one of integers.", nest_.name);
    const NestId sum = length > 0 ? cut_into_blocks(length) : id_;
    builder_.apply<hoist_scales>(sum);
    if (length == 0 && shares_multiplications(cycles)) return;
    use(instruction, {sum, length > 0 ? plan_[sum].reduce_axes.back() : axis});
    if (length > 0) write_out(sum);
  }

  void unpack_weights() {
    const Expr& weights = integers_.front();
    const Axis inner = nest_.reduce_axes.back();
    const auto may_be_zero_point = [&](const Expr& e) { return period_along(e, inner) != 1; };
    const auto fits = [&](int bits) {
      return levels_within(plan_, weights, ValueRange::of_bits(bits, true), may_be_zero_point)
          .has_value();
    };
    std::vector<Axis> rows = nest_.axes;
    std::erase_if(rows, [&](const Axis& axis) { return uses(weights, axis); });
    // Weights that stay in the cache even as floats gain nothing.
    const double bytes = builder_.points(axes_used(nest_, {weights})) * size_of(Float32);
    if (!fits(8) || !uses(weights, inner) ||
        bytes <= static_cast<double>(builder_.target().l1_bytes))
      return;

    std::vector<Expr> scales = floats_;
    std::erase_if(scales, [&](const Expr& e) { return !reads_only_constants(plan_, e); });
    const auto is_plain = [&](const Expr& load) {
      return !uses(load, inner) || position(load->operands, inner) >= 0;
    };
    if (!fits(4) && block_length(scales, 0) == 0 && terms_of(nest_) >= 1 &&
        !std::isinf(terms_of(nest_)) &&
        std::ranges::all_of(collect({weights}, Op::Load), is_plain)) {
      builder_.explain("The weights of {} stay bytes, and their scales leave its sum.", nest_.name);
      return builder_.apply<hoist_scales>(id_);
    }

    const std::int64_t length = block_length(scales, unpacked_block);
    if (builder_.points(rows) <= most_rows_in_registers && length >= 8) {
      builder_.explain("The weights of {} stay narrow, and are unpacked in registers.", nest_.name);
      const NestId block = cut_into_blocks(length);
      builder_.apply<hoist_scales>(block);
      builder_.apply<repack>(LoopId{block, plan_[block].reduce_axes.back()});
      write_out(block);
    } else if (!rows.empty() && nest_.reduce_axes.size() <= 2) {
      builder_.explain("The weights of {} stay narrow, and are unpacked a panel at a time.",
                       nest_.name);
      builder_.apply<repack>(LoopId{id_, inner});
      for (const NestId panels : builder_.apply<hoist>(LoopId{id_, rows.back()}))
        builder_.keep_unfolded(panels);
    }
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  NestId id_;
  const Nest& nest_;
  std::vector<Expr> integers_;
  std::vector<Expr> floats_;
};

}  // namespace

void narrow_products(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  for (const NestId id : std::vector(plan.order())) {
    if (!plan[id].reduces() || builder.is_constant(id)) continue;
    if (Factors factors = factors_of(plan, plan[id]); !factors.integers.empty())
      NarrowProduct(builder, id, std::move(factors)).run();
  }
  builder.note_constants();
}

}  // namespace texc::autoschedule
