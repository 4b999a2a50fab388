// A contraction with constant weights runs best with its vectors along the axis that only the
// weights follow, such as a convolution's output channels: the weights are packed beforehand, and
// every other axis gives rows of any length. So that axis is stored last, and the stages that
// follow keep it there.

#include <algorithm>
#include <array>

#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/trial.h"
#include "ir/linear.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Whether the axis takes the index to the next element, or to the next word's.
bool steps_by_one(const Nest& nest, const Expr& index, const Axis& axis) {
  const std::optional<Linear> stride = stride_of(index, axis);
  const Expr& value = nest.values.front();
  return stride && stride->is_constant() &&
         stride->constant == (value->op == Op::Word ? std::ssize(value->operands) : 1);
}

/// The dimension of a load that a reduce axis steps through, unless it is a window's.
std::optional<std::size_t> channel_dimension(const Nest& nest, const Expr& load, const Axis& axis) {
  for (std::size_t d = 0; d < load->operands.size(); ++d) {
    const Linear index = Linear::of(load->operands[d]);
    const auto slides = [&](const Axis& pure) { return index.coefficient_of(pure) != 0; };
    if (index.coefficient_of(axis) == 1 && std::ranges::none_of(nest.axes, slides)) return d;
  }
  return std::nullopt;
}

class LayoutChooser {
 public:
  explicit LayoutChooser(ScheduleBuilder& builder) : builder_(builder), plan_(builder.plan()) {}

  void run() {
    for (const NestId id : std::vector(plan_.order())) {
      const Nest& nest = plan_[id];
      if (nest.is_pinned || nest.is_open() || nest.unbroken_axis() || nest.is_in_step) continue;
      // A step reads rows of its own operands, whatever their weights would prefer.
      if (std::ranges::any_of(plan_.readers(id),
                              [&](NestId reader) { return plan_[reader].is_in_step; }))
        continue;
      if (const std::optional<std::size_t> d = weights_axis(id)) {
        const auto turn = [&](LayoutChooser& on) { on.suit_weights(id, *d); };
        const auto is_moved = [&](const Expr& load) { return moved_dimension(load).has_value(); };
        // Within a chain, the stages on either side gain too. A lone nest must repay two
        // transpositions.
        const bool is_lone = !is_private(id) && std::ranges::none_of(plan_.loads(id), is_moved);
        if (!is_last(nest, *d)) is_lone ? change_if_cheaper(id, "the layout", turn) : turn(*this);
      } else if (const std::optional<std::size_t> followed = followed_axis(id)) {
        const bool turns_back =
            !nest.reduces() && !reads_tiles(id) && (!is_private(id) || feeds_larger_output(id));
        if (is_last(nest, *followed) || turns_back) continue;
        builder_.explain("{} keeps {} last, as what it reads does.", nest.name,
                         name_of(nest.axes[*followed]));
        store_last(id, *followed);
      } else if (nest.reduces()) {
        restore_operands(id);
      }
    }
    for (const NestId id : std::vector(plan_.order())) {
      if (!plan_[id].reduces() || plan_[id].is_in_step) continue;
      gather_samples(id);
      turn_gathered(id);
    }
  }

 private:
  void change_if_cheaper(NestId id, const std::string& what,
                         const std::function<void(LayoutChooser&)>& change) {
    autoschedule::change_if_cheaper(builder_, {id}, what, [&](ScheduleBuilder& builder) {
      LayoutChooser chooser(builder);
      change(chooser);
    });
  }

  void suit_weights(NestId id, std::size_t d) {
    builder_.explain("{} is stored with {} last, along which its weights are packed.",
                     plan_[id].name, name_of(plan_[id].axes[d]));
    suit_operands(store_last(id, d), d);
  }

  std::int64_t lanes(const Nest& nest) const {
    std::size_t bytes = size_of(nest.results.front()->dtype);
    // What is quantised is computed in 32 bits.
    if (is_integer(nest.results.front()->dtype)) bytes = std::max(bytes, size_of(Int32));
    return builder_.target().vector_bytes / static_cast<std::int64_t>(bytes);
  }

  bool fills_vectors(const Nest& nest, const Axis& axis) const {
    return is_const(axis.lo(), 0) && is_const(axis.hi()) && axis.hi()->value >= lanes(nest);
  }

  static bool is_last(const Nest& nest, std::size_t d) {
    return std::all_of(nest.axes.begin() + static_cast<std::ptrdiff_t>(d) + 1, nest.axes.end(),
                       [](const Axis& axis) { return is_const(axis.hi(), 1); });
  }

  bool is_private(NestId id) const { return obstacle_to_layout(plan_, id).empty(); }

  /// The way back to row-major order is then cheaper here than in that output.
  bool feeds_larger_output(NestId id) {
    return std::ranges::all_of(plan_.readers(id), [&](NestId reader) {
      return !plan_[reader].reduces() && !is_private(reader) &&
             builder_.points(plan_[reader]) > 2 * builder_.points(plan_[id]);
    });
  }

  /// Whether it reads the tiles of Winograd's form. A row of its results then has no constant
  /// stride in that operand, so it cannot be transposed as it is read.
  bool reads_tiles(NestId id) const {
    return std::ranges::any_of(plan_.loads(id), [&](const Expr& load) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      return producer && builder_.is_in_tiles(*producer);
    });
  }

  /// The dimension that a load's buffer has last, if this rule has put it there.
  std::optional<std::size_t> moved_dimension(const Expr& load) const {
    const std::optional<NestId> producer = plan_.producer(buffer_of(load));
    if (!producer || plan_[*producer].storage.layout.empty()) return std::nullopt;
    return plan_[*producer].storage.layout.back().axis;
  }

  /// Whether a load is the same for a whole vector of `axis`, as within a convolution's group.
  bool is_shared_along(const Nest& nest, const Expr& load, const Axis& axis) const {
    const Expr without_groups = rewrite(load, [&](const Expr& e) {
      const bool is_group = e->op == Op::FloorDiv && e->operands[0].same_as(axis) &&
                            is_const(e->operands[1]) && e->operands[1]->value % lanes(nest) == 0;
      return is_group ? make_index(0) : e;
    });
    return !uses(without_groups, axis);
  }

  std::optional<std::size_t> weights_axis(NestId id) {
    const Nest& nest = plan_[id];
    if (!nest.reduces() || builder_.is_constant(id)) return std::nullopt;
    const std::vector<Expr> loads = collect(nest.operands, Op::Load);
    const auto is_constant = [&](const Expr& load) { return builder_.reads_constant(load); };
    if (std::ranges::all_of(loads, is_constant)) return std::nullopt;
    for (std::size_t d = nest.axes.size(); d-- > 0;) {
      const Axis& axis = nest.axes[d];
      const auto is_weight = [&](const Expr& load) {
        return position(load->operands, axis) >= 0 && is_constant(load);
      };
      const auto suits = [&](const Expr& load) {
        return is_weight(load) || is_shared_along(nest, load, axis);
      };
      if (fills_vectors(nest, axis) && std::ranges::any_of(loads, is_weight) &&
          std::ranges::all_of(loads, suits)) {
        return d;
      }
    }
    return std::nullopt;
  }

  /// The axis that steps through the moved dimension of an operand, an element at a time.
  std::optional<std::size_t> followed_axis(NestId id) const {
    const Nest& nest = plan_[id];
    for (const Expr& load : collect(nest.reduces() ? nest.operands : nest.values, Op::Load)) {
      const std::optional<std::size_t> moved = moved_dimension(load);
      for (std::size_t d = 0; moved && d < nest.axes.size(); ++d) {
        if (steps_by_one(nest, load->operands[*moved], nest.axes[d]) &&
            fills_vectors(nest, nest.axes[d]))
          return d;
      }
    }
    return std::nullopt;
  }

  /// Returns the nest that has the work now: a result that must stay row-major is a copy of it.
  NestId store_last(NestId id, std::size_t last) {
    if (!is_private(id)) id = builder_.cache_write(id, "_local");
    builder_.reorder(lay_out_last(builder_, id, last));
    return id;
  }

  /// A copy of what `load` reads for this nest alone, which is its producer where that will do.
  NestId own_copy(NestId id, const Expr& load) {
    const BufferPtr source = buffer_of(load);
    const NestId copy = builder_.cache_read(source, {id}, "_turned");
    // Under the guards of padding, a transposition would go lane by lane.
    const auto is_guarded = [](const Expr& e) { return e->needs_guard; };
    if (const auto producer = plan_.producer(source);
        producer && std::ranges::none_of(plan_.loads(*producer), is_guarded)) {
      absorb_producer(builder_, source);
    }
    return copy;
  }

  /// The contraction's innermost loop becomes the longest that runs straight through a dimension of
  /// its other operand, and that dimension is stored last.
  void suit_operands(NestId id, std::size_t weights_axis) {
    const Nest& nest = plan_[id];
    const std::vector<Expr> loads = collect(nest.operands, Op::Load);
    const Expr data = *std::ranges::find_if(loads, [&](const Expr& load) {
      return !builder_.reads_constant(load) &&
             position(load->operands, nest.axes[weights_axis]) < 0;
    });
    std::vector<Axis> axes = nest.reduce_axes;
    const auto length = [&](const Axis& axis) {
      return channel_dimension(nest, data, axis) ? builder_.points({axis}) : 0;
    };
    const auto longest = std::ranges::max_element(axes, {}, length);
    if (longest == axes.end() || length(*longest) == 0 || nest.keeps_order() ||
        !std::ranges::all_of(axes, has_fixed_range)) {
      return;
    }
    std::rotate(longest, longest + 1, axes.end());
    builder_.reorder(loops_of(id, axes));

    const std::size_t d = channel_dimension(nest, data, axes.back()).value();
    if (moved_dimension(data).value_or(data->operands.size() - 1) == d ||
        !fills_vectors(nest, axes.back())) {
      return;
    }
    builder_.explain("It reads {} along {}, so that goes last in a copy.", buffer_of(data)->name,
                     name_of(axes.back()));
    store_last(own_copy(id, data), d);
  }

  /// A reduction that makes no use of a moved dimension may get its operand in row-major order.
  void restore_operands(NestId id) {
    const Nest& nest = plan_[id];
    for (const Expr& load : collect(nest.operands, Op::Load)) {
      const std::optional<std::size_t> moved = moved_dimension(load);
      const auto is_along_it = [&](const Axis& axis) {
        return load->operands[*moved].same_as(axis);
      };
      if (!moved || position(plan_.loads(id), load) < 0 ||
          std::ranges::any_of(nest.reduce_axes, is_along_it)) {
        continue;
      }
      change_if_cheaper(id, "the order of " + buffer_of(load)->name, [&](LayoutChooser& on) {
        on.builder_.explain("{} needs {} in row-major order.", nest.name, buffer_of(load)->name);
        on.own_copy(id, load);
      });
    }
  }

  /// A reduction gets a dense copy of what it reads at intervals, as a strided 1x1 convolution
  /// does. Its rows then follow each other, and can share vectors.
  void gather_samples(NestId id) {
    const std::vector<Expr> loads = plan_.loads(id);
    for (const Expr& load : loads) {
      const BufferPtr source = buffer_of(load);
      // With another dimension last, whole rows are skipped, which costs nothing.
      if (load->operands.empty() || !sampling_axis(plan_[id], load, load->operands.size() - 1) ||
          std::ranges::count(loads, source, buffer_of) > 1 || moved_dimension(load))
        continue;
      change_if_cheaper(id, "the samples of " + source->name, [&](LayoutChooser& on) {
        on.builder_.explain("The elements of {} that {} skips are left out of a copy.",
                            source->name, plan_[id].name);
        on.builder_.cache_read(source, {id}, "_samples");
      });
    }
  }

  /// A reduction that gathers from each of many planes at the same places, as the channels of an
  /// image are sampled, may get a copy in which those planes' elements lie side by side.
  void turn_gathered(NestId id) {
    const Nest& nest = plan_[id];
    const std::vector<Expr> loads = collect(nest.operands, Op::Load);
    const auto is_from_data = [](const Expr& index) { return index->reads_memory; };
    const auto gather = std::ranges::find_if(loads, [&](const Expr& load) {
      return !load->operands.empty() && is_from_data(load->operands.back()) &&
             !moved_dimension(load);
    });
    if (gather == loads.end() || nest.is_open()) return;
    const BufferPtr source = buffer_of(*gather);
    if (const auto producer = plan_.producer(source); producer && plan_[*producer].is_open())
      return;
    for (std::size_t d = (*gather)->operands.size(); d-- > 0;) {
      const Expr& index = (*gather)->operands[d];
      const auto steers = [&](const Expr& other) {
        return is_from_data(other) && uses(other, index);
      };
      if (position(nest.axis_variables(), index) < 0 ||
          std::ranges::any_of((*gather)->operands, steers))
        continue;
      return change_if_cheaper(id, "the order of " + source->name, [&](LayoutChooser& on) {
        on.builder_.explain(
            "{} gathers at the same places for each {}, so that goes last in a copy.", nest.name,
            name_of(index));
        on.store_last(on.builder_.cache_read(source, {id}, "_turned"), d);
      });
    }
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
};

}  // namespace

Loops lay_out_last(ScheduleBuilder& builder, NestId id, std::size_t last) {
  Layout layout{id, {}};
  for (std::size_t d = 0; d < builder.plan()[id].axes.size(); ++d) {
    if (d != last) layout.dimensions.push_back({d});
  }
  layout.dimensions.push_back({last});
  builder.apply<set_layout>(layout);
  Loops order;
  for (const StorageDimension& stored : layout.dimensions)
    order.push_back({id, builder.plan()[id].axes[stored.axis]});
  return order;
}

void choose_layouts(ScheduleBuilder& builder) { LayoutChooser(builder).run(); }

}  // namespace texc::autoschedule
