// A softmax or a norm in one launch. The *root* is the last stage, Y, and the *members* are it and
// all that joins it.
//
//     M[i] = max(X[i, k])                   for each few rows i:   blockIdx.x
//     S[i] = sum(exp(X[i, k] - M[i]))  ->     copy the rows of X to shared memory
//     Y[i, j] = exp(..) / S[i]                compute M, then S, then Y, with threads along the row

#include <algorithm>
#include <map>
#include <ranges>

#include "autoschedule/gpu/contraction.h"
#include "autoschedule/gpu/rows.h"
#include "autoschedule/gpu/rules.h"
#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Longer rows are worth several blocks each, unless there are enough rows for the whole device.
constexpr double longest_row_for_a_block = 16384;
/// A root that does more than this many times a reduction's work gains nothing from it being fused.
constexpr double most_root_work = 4;
/// The members run one after another, and each adds to the code.
constexpr std::size_t max_members = 8;
/// With more, too few blocks would fit on a multiprocessor.
constexpr std::int64_t most_copied_bytes = 40 << 10;

class RowGroup {
 public:
  RowGroup(ScheduleBuilder& builder, NestId root)
      : builder_(builder), plan_(builder.plan()), root_(root) {}

  bool gather() {
    const Nest& root = plan_[root_];
    if (root.is<Scan>() || (root.reduces() && !is_row_reduction(root_))) return false;
    members_ = {root_};
    // A producer joins once all its readers have, so each newcomer may let in others.
    for (std::size_t searched = 0; searched < members_.size();) {
      for (const Expr& load : plan_.loads(members_[searched++])) {
        const std::optional<NestId> producer = plan_.producer(buffer_of(load));
        if (producer && members_.size() < max_members && !rows_.contains(*producer))
          try_to_join(*producer);
      }
    }
    for (const NestId id : members_) {
      if (id != root_ && plan_[id].reduces())
        length_ = std::max(length_, builder_.points(plan_[id].reduce_axes));
    }
    if (length_ == 0) return false;
    const double root_length = builder_.points(root) / row_count();
    const auto last = std::find_if_not(root.axes.rbegin(), root.axes.rend(), is_single);
    const bool writes_columns =
        !root.reduces() && root_length > 1 && last->same_as(row_axes(root_).back());
    if (root_length > most_root_work * length_ || writes_columns) return false;
    length_ = std::max(length_, root_length);
    const double devices_worth = gpu_of(builder_).multiprocessors / 2.0;
    return length_ <= longest_row_for_a_block || row_count() >= devices_worth;
  }

  void write() {
    const std::int64_t threads =
        threads_per_row(builder_, row_count(), length_ / floats_per_vector);
    const std::int64_t rows_per_block = choose_block_axis(default_block_size / threads);
    const auto reduces = [&](NestId id) { return plan_[id].reduces(); };
    propose_row_variants(builder_, plan_[*std::ranges::find_if(members_, reduces)]);
    std::vector<std::string> names;
    for (const NestId id : std::views::reverse(members_)) names.push_back(plan_[id].name);
    builder_.explain("{} are one launch, with {} threads to each row.", listed(names, "and"),
                     threads);

    copy_common_rows(threads, rows_per_block);
    LoopId block{};
    for (const NestId id : members_) {
      const Nest& nest = plan_[id];
      RemainingLoops remaining = RemainingLoops::whole(plan_, id);
      Loops outside;
      for (const std::size_t d : rows_.at(id))
        outside.push_back(std::exchange(remaining.axes[d].loop, {}).value());
      const AccessAnalysis analysis(builder_, remaining, /*merge=*/true);
      LoopId row = outside.back();
      if (id == root_) {
        if (rows_per_block > 1) row = split_off(builder_, outside.back(), rows_per_block, "thread");
        Loops inside = joined({loops_of(analysis, Role::Pure), loops_of(analysis, Role::Reduce)});
        if (rows_per_block > 1) inside.insert(inside.begin(), row);
        builder_.reorder(joined({outside, inside}));
        outside = {block = builder_.fuse(outside, "block")};
        builder_.apply<bind_loop>(block, LoopKind::BlockX);
        if (rows_per_block > 1) outside.push_back(row);
      } else {
        builder_.apply<compute_at>(id, block);
        if (!nest.is_shared()) builder_.apply<set_scope>(id, Buffer::Kind::Shared);
      }
      if (rows_per_block > 1) builder_.apply<bind_loop>(row, LoopKind::ThreadY);
      if (id != root_ && !nest.reduces() && std::ranges::count(copies_, id) == 0) continue;

      const Role role = nest.reduces() ? Role::Reduce : Role::Pure;
      if (nest.reduces()) outside = joined({outside, loops_of(analysis, Role::Pure)});
      const std::vector<Dimension> along = dimensions_of(analysis, role);
      if (along.empty()) continue;
      // A long sum's blocks go outside these loops, and would repeat the other members if the block
      // were one.
      if (id == root_ && nest.reduces()) outside.erase(outside.begin());
      const std::size_t last = (nest.reduces() ? analysis.dimensions.size() : along.size()) - 1;
      const std::int64_t lanes = vector_lanes(builder_, id, analysis, last);
      finish_row(builder_, id, outside, share_row(builder_, analysis, role, threads, lanes),
                 std::ranges::all_of(along, &Dimension::is_fixed));
    }
  }

 private:
  /// The dimensions that count rows in a member's load of whole rows, which run along the last.
  std::optional<std::vector<std::size_t>> rows_read(NestId id, const Expr& load) const {
    const Nest& nest = plan_[id];
    const std::vector<Axis> rows = row_axes(id);
    const std::vector<Axis>& own = nest.reduces() ? nest.reduce_axes : nest.axes;
    if (load->needs_guard || load->operands.size() != rows.size() + 1 ||
        (nest.reduces() && own.size() > 1))
      return std::nullopt;
    std::vector<Axis> axes = rows;
    axes.push_back(own.back());
    std::vector<std::size_t> places;
    for (const Axis& axis : axes) {
      const int d = position(load->operands, axis);
      if (d < 0 || !is_const(axis.lo(), 0) || !provably_equal(axis.hi(), buffer_of(load)->shape[d]))
        return std::nullopt;
      places.push_back(static_cast<std::size_t>(d));
    }
    if (places.back() != rows.size() || !is_const(own.back().hi())) return std::nullopt;
    places.pop_back();
    return places;
  }

  void copy_common_rows(std::int64_t threads, std::int64_t rows_per_block) {
    std::int64_t room = most_copied_bytes;
    for (const NestId first : std::vector(members_)) {
      for (const Expr& load : std::vector(plan_.loads(first))) {
        const BufferPtr buffer = buffer_of(load);
        const std::optional<NestId> producer = plan_.producer(buffer);
        const auto rows = rows_read(first, load);
        if (!rows || (producer && rows_.contains(*producer))) continue;
        std::vector<NestId> readers = members_;
        std::erase_if(readers, [&](NestId id) {
          const auto count = std::ranges::count(plan_.loads(id), buffer, buffer_of);
          return count != 1 ||
                 rows_read(id, *std::ranges::find(plan_.loads(id), buffer, buffer_of)) != rows;
        });
        // The box has room for the readers' last steps, which may be idle.
        const std::int64_t length = buffer->shape.back()->value * bytes_of(buffer->dtype);
        const std::int64_t step = threads * Gpu::vector_bytes;
        const std::int64_t bytes =
            rows_per_block * (length + (length % step == 0 ? 0 : loads_in_flight * step));
        if (readers.size() < 2 || bytes > room) continue;
        room -= bytes;
        const NestId copy = builder_.cache_read(buffer, {readers.back()}, "_row");
        readers.pop_back();
        for (const NestId reader : readers) builder_.apply<read_copy>(copy, reader);
        builder_.apply<set_scope>(copy, Buffer::Kind::Shared);
        rows_[copy] = *rows;
        members_.push_back(copy);
        copies_.push_back(copy);
      }
    }
  }

  /// Puts last the innermost row axis that has the most of the `wanted` rows for a block, and
  /// returns how many that is.
  std::int64_t choose_block_axis(std::int64_t wanted) {
    const std::vector<Axis> axes = row_axes(root_);
    const auto rows_along = [&](const Axis& axis) {
      return power_of_two_for(builder_.points({axis}), wanted);
    };
    const auto best = std::ranges::max_element(axes.rbegin(), axes.rend(), {}, rows_along);
    for (const NestId id : members_) {
      std::vector<std::size_t>& rows = rows_.at(id);
      const auto chosen = rows.end() - 1 - (best - axes.rbegin());
      std::rotate(chosen, chosen + 1, rows.end());
    }
    return rows_along(*best);
  }

  std::vector<Axis> row_axes(NestId id) const {
    std::vector<Axis> axes;
    for (const std::size_t d : rows_.at(id)) axes.push_back(plan_[id].axes[d]);
    return axes;
  }
  double row_count() const { return builder_.points(row_axes(root_)); }

  bool is_row_reduction(NestId id) const {
    return std::ranges::all_of(plan_[id].reduce_axes, has_fixed_range) &&
           !needs_plain_order(plan_[id]) && !Contraction::of(builder_, id) &&
           reduces_along_rows(
               AccessAnalysis(builder_, RemainingLoops::whole(plan_, id), /*merge=*/true));
  }

  /// The dimensions at which `load` has these axes, if it has nothing else but single elements.
  static std::optional<std::vector<std::size_t>> places_of(const std::vector<Axis>& axes,
                                                           const Expr& load, const Nest& producer) {
    std::vector<std::size_t> places;
    for (const Axis& axis : axes) {
      const int d = position(load->operands, axis);
      if (d < 0) return std::nullopt;
      places.push_back(static_cast<std::size_t>(d));
    }
    for (std::size_t d = 0; d < producer.axes.size(); ++d) {
      if (std::ranges::count(places, d) == 0 && !is_single(producer.axes[d])) return std::nullopt;
    }
    return places;
  }

  /// The first reduction that the root reads says which of its axes count rows.
  std::vector<std::size_t> rows_of_root(const Nest& producer) const {
    const Nest& root = plan_[root_];
    const auto load = std::ranges::find_if(
        plan_.loads(root_), [&](const Expr& e) { return producer.writes(buffer_of(e)); });
    std::vector<std::size_t> rows;
    for (std::size_t d = 0; d < root.axes.size(); ++d) {
      if (is_single(root.axes[d])) continue;
      if (position((*load)->operands, root.axes[d]) >= 0) {
        rows.push_back(d);
      } else if (root.reduces()) {
        return {};
      }
    }
    return rows;
  }

  void try_to_join(NestId id) {
    const Nest& nest = plan_[id];
    const std::vector<NestId> readers = plan_.readers(id);
    const auto is_member = [&](NestId reader) { return std::ranges::count(members_, reader) > 0; };
    if (id == root_ || nest.is_output() || nest.is_pinned || nest.unbroken_axis() || nest.level ||
        nest.is_open() || is_mapped(nest) || !std::ranges::all_of(readers, is_member) ||
        (nest.reduces() && !is_row_reduction(id)))
      return;
    if (members_.size() == 1) {
      // A map that only depends on columns, such as a scale, must not be taken for a row's.
      if (!nest.reduces() && !reads_reduction(id)) return;
      rows_[root_] = rows_of_root(nest);
      if (rows_[root_].empty()) return;
    }
    std::optional<std::vector<std::size_t>> rows;
    for (const NestId reader : readers) {
      for (const Expr& load : plan_.loads(reader)) {
        if (!nest.writes(buffer_of(load))) continue;
        const auto places = places_of(row_axes(reader), load, nest);
        if (!places || (rows && places != rows)) return;
        rows = places;
      }
    }
    rows_[id] = rows.value();
    members_.push_back(id);
  }

  bool reads_reduction(NestId id) const {
    return std::ranges::any_of(plan_.loads(id), [&](const Expr& load) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      return producer && plan_[*producer].reduces();
    });
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  NestId root_;
  std::vector<NestId> members_;  ///< Readers first.
  /// Which of each member's axes count rows, in the order of the root's.
  std::map<NestId, std::vector<std::size_t>> rows_;
  std::vector<NestId> copies_;  ///< The members that only copy rows.
  double length_ = 0;
};

}  // namespace

bool fuse_rows(ScheduleBuilder& builder, NestId id) {
  RowGroup group(builder, id);
  if (!group.gather()) return false;
  group.write();
  return true;
}

}  // namespace texc::autoschedule
