#include "lower/nests/storage_map.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/simplify.h"
#include "ir/target.h"
#include "lower/nests/kept_steps.h"
#include "schedule/axis_ranges.h"
#include "schedule/steps.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

using Part = StorageDimension::Part;

/// Rows that are a multiple of this many bytes apart compete for a few sets of the cache.
constexpr std::int64_t conflict_stride = 1024;

/// The axis along which the nest stores vectors, if each starts at a multiple of `lanes` from the
/// region's base.
std::optional<std::size_t> aligned_vector_axis(const Nest& nest, std::int64_t lanes) {
  Expr axis = nest.loops.back().axis;
  for (const Relation& relation : std::views::reverse(nest.relations)) {
    const auto* split = std::get_if<Split>(&relation);
    if (split == nullptr || !split->inner.same_as(axis)) continue;
    if (split->counts_parts || split->count % lanes != 0) return std::nullopt;
    axis = split->parent;
  }
  for (std::size_t d = 0; d < nest.axes.size(); ++d) {
    if (nest.axes[d].same_as(axis)) return d;
  }
  return std::nullopt;
}

/// Such a reader runs from the end of one row into the next, so padding would break up its vectors.
bool vectorizes_across_rows(const Nest& reader) {
  if (reader.loops.empty() || reader.loops.back().kind != LoopKind::Vector) return false;
  return std::ranges::any_of(reader.relations, [&](const Relation& relation) {
    const auto* fuse = std::get_if<Fuse>(&relation);
    return fuse != nullptr && reader.loops_from(fuse->fused).back() + 1 == reader.loops.size();
  });
}

/// Unrolled steps that each store into a plane of their own would compete for one set of the cache
/// if the planes were whole pages, so those get an odd number of rows.
void stagger_planes(const Nest& nest, const std::vector<StorageDimension>& layout,
                    std::vector<Expr>& shape) {
  constexpr std::size_t plane_rank = 2;
  if (shape.size() <= plane_rank) return;
  const std::size_t rows = shape.size() - plane_rank;
  const std::optional<std::size_t> across = nest.loop_of(nest.axes[layout[rows - 1].axis]);
  if (!across || nest.loops[*across].kind != LoopKind::Unrolled) return;
  const Expr bytes = simplify(shape[rows] * shape.back()) *
                     static_cast<std::int64_t>(size_of(nest.results.front()->dtype));
  if (const Expr size = simplify(bytes); !is_const(size) || size->value % conflict_stride == 0)
    shape[rows] = simplify(floordiv(shape[rows], 2) * 2 + 1);
}

/// Whether a thread of a GPU can keep its share of a nest's box in memory of its own.
bool fits_thread(const Nest& nest, const std::vector<Expr>& capacity) {
  const double most_elements = 1024 * (nest.is_warp_tile() ? Gpu::warp : 1);
  double elements = 1;
  for (const Expr& side : capacity)
    elements *= is_const(side) ? static_cast<double>(side->value) : INFINITY;
  return elements <= most_elements;
}

/// An extern stage takes its operands dense and row-major.
bool has_extern(const Plan& plan, const std::vector<NestId>& readers) {
  return std::ranges::any_of(readers, [&](NestId reader) { return plan[reader].is<Extern>(); });
}

const std::vector<BufferPtr>& listed_for(
    const std::unordered_map<NestId, std::vector<BufferPtr>>& lists, NestId id) {
  static const std::vector<BufferPtr> none;
  const auto found = lists.find(id);
  return found == lists.end() ? none : found->second;
}

}  // namespace

StorageMap::StorageMap(const Plan& plan, const LoopNests& loops, const Target& target)
    : plan_(plan), loops_(loops), target_(target) {
  for (const NestId id : plan.order()) {
    const Nest& nest = plan[id];
    if (!nest.is<Recurrence>()) {
      add_results(id);
      continue;
    }
    for (std::size_t i = 0; i < nest.results.size(); ++i) {
      if (kept_result(plan, nest.results[i]) == nest.results[i]) add_kept(id, i);
    }
  }
}

void StorageMap::add_results(NestId id) {
  const Nest& nest = plan_[id];
  std::vector<BufferPtr> results = nest.results;
  std::erase_if(results, [&](const BufferPtr& result) {
    return result->kind != Buffer::Kind::Scratch || nest.fill() ||
           (nest.is_in_step && kept_result(plan_, result) != result);
  });
  const std::vector<NestId> readers = plan_.readers(id);
  if (nest.is_pinned || has_extern(plan_, readers)) {
    std::ranges::move(results, std::back_inserter(before_nests_[id]));
    return;
  }

  const Region& region = loops_.at(id).region;
  Storage storage{nullptr, region.base, {}, false, !nest.level};
  std::vector<Expr> capacity = region.capacity;
  const bool is_on_device = target_.gpu && nest.is_in_step && !fits_thread(nest, capacity);
  for (std::size_t d = 0; is_on_device && !nest.is_open() && d < capacity.size(); ++d) {
    storage.base[d] = nest.axes[d].lo();
    capacity[d] = nest.results.front()->shape[d];
  }
  const std::vector<Expr> shape = lay_out(id, capacity, readers, storage);
  for (const BufferPtr& result : results) {
    storage.buffer = std::make_shared<const Buffer>(
        Buffer{result->name, result->dtype, shape,
               is_on_device ? result->kind : nest.storage.scope.value_or(result->kind),
               nest.storage.is_swizzled});
    storage_.emplace(result.get(), storage);
    before_nests_[is_on_device ? plan_.root_of(id) : id].push_back(storage.buffer);
  }
}

void StorageMap::add_kept(NestId recurrence, std::size_t member) {
  const Nest& host = plan_[recurrence];
  const KeptSteps kept = kept_steps(plan_, loops_, recurrence, member);
  const BufferPtr& result = host.results[member];
  const std::vector<Expr> origin(result->shape.size(), make_index(0));
  Storage storage{result, origin, {}, false, false, kept.window, kept.time_dimension};
  std::vector<Expr> whole = result->shape;
  if (kept.window > 0) whole[kept.time_dimension] = make_index(kept.window);

  // The share of the axes that is in use at one time.
  std::vector<Expr> capacity = whole;
  const std::size_t depth = kept.is_of_block ? first_time_loop(host) : 0;
  const auto& dimensions = std::get<Recurrence>(host.kind).members[member].dimensions;
  Simplifier simplifier;
  for (std::size_t a = 1; a < dimensions.size(); ++a) {
    if (!dimensions[a] || (!host.level && host.loops_from(host.axes[a]).front() >= depth)) continue;
    const Interval share = share_within(loops_.at(recurrence), a, depth, simplifier);
    const Expr extent = simplifier(maximum(share.highest - share.lowest + 1, 0));
    if (!is_size_formula(extent)) continue;
    storage.base[*dimensions[a]] = simplifier(share.lowest);
    capacity[*dimensions[a]] = extent;
  }
  const bool is_in_thread = target_.gpu && (kept.is_of_block || host.level) &&
                            fits_thread(plan_[plan_.writer(result).value()], capacity);
  const bool is_local = is_in_thread || !target_.gpu;
  if (!is_local) {
    storage.base = origin;
    capacity = whole;
  }

  std::vector<NestId> readers;
  for (const BufferPtr& buffer : kept.buffers)
    std::ranges::move(plan_.readers(buffer), std::back_inserter(readers));
  const std::vector<Expr> shape = lay_out(plan_.writer(result).value(), capacity, readers, storage);
  if (result->kind == Buffer::Kind::Scratch) {
    storage.buffer = make_buffer(result->name, result->dtype, shape,
                                 is_in_thread ? Buffer::Kind::Register : result->kind);
    Allocations& place = is_local && kept.is_of_block ? before_steps_ : before_nests_;
    place[is_local ? recurrence : plan_.root_of(recurrence)].push_back(storage.buffer);
  }
  storage.is_whole = !host.level && !(is_local && kept.is_of_block);
  for (const BufferPtr& buffer : kept.buffers) storage_.emplace(buffer.get(), storage);
}

std::vector<Expr> StorageMap::lay_out(NestId id, const std::vector<Expr>& capacity,
                                      const std::vector<NestId>& readers, Storage& storage) const {
  const Nest& nest = plan_[id];
  storage.layout = nest.storage.layout;
  for (std::size_t d = 0; nest.storage.layout.empty() && d < capacity.size(); ++d)
    storage.layout.push_back({d});
  std::vector<Expr> shape;
  for (const auto& [axis, part, block] : storage.layout) {
    shape.push_back(part == Part::Remainder
                        ? make_index(block)
                        : simplify(floordiv(capacity[axis] + (block - 1), block)));
  }

  const bool is_output =
      storage.buffer ? storage.buffer->kind == Buffer::Kind::Argument : nest.is_output();
  if (nest.storage.row_padding > 0) {
    shape.back() = simplify(shape.back() + nest.storage.row_padding);
  } else if (!target_.gpu && !is_output && !nest.is_pinned && !nest.loops.empty() &&
             nest.loops.back().kind == LoopKind::Vector && !shape.empty() &&
             !has_extern(plan_, readers)) {
    pad_rows(id, readers, storage, shape);
  }

  if (!target_.gpu && !nest.storage.layout.empty()) stagger_planes(nest, storage.layout, shape);
  return shape;
}

void StorageMap::pad_rows(NestId id, const std::vector<NestId>& readers, Storage& storage,
                          std::vector<Expr>& shape) const {
  const Nest& nest = plan_[id];
  const LoopNest& loop_nest = loops_.at(id);
  const std::int64_t lanes = std::max<std::int64_t>(loop_nest.levels.back().range.hi()->value, 1);
  const StorageDimension& last = storage.layout.back();
  const auto crosses_rows = [&](NestId reader) { return vectorizes_across_rows(plan_[reader]); };
  // Past the end of a mere part of a row lie elements that are in use.
  if (aligned_vector_axis(nest, lanes) == last.axis &&
      storage.base[last.axis].same_as(loop_nest.region.base[last.axis]) &&
      (storage.window == 0 || storage.folded_axis != last.axis)) {
    storage.has_room =
        last.part == Part::Remainder
            ? last.block % lanes == 0
            : last.part == Part::Whole && std::ranges::none_of(readers, crosses_rows);
  }
  if (!storage.has_room || last.part != Part::Whole) return;

  const auto in_vectors = [&](const Expr& length) {
    return simplify(floordiv(length + (lanes - 1), lanes) * lanes);
  };
  Expr& row = shape.back();
  row = in_vectors(row);
  // A row that is trimmed to the sizes is padded as it would be at its full length.
  const Expr full = is_const(row) ? row : in_vectors(loop_nest.region.extent[last.axis]);
  const auto bytes = static_cast<std::int64_t>(size_of(nest.results.front()->dtype));
  const bool has_rows = std::ranges::any_of(shape.begin(), shape.end() - 1,
                                            [](const Expr& e) { return !is_const(e, 1); });
  if (has_rows && is_const(full) && full->value * bytes % conflict_stride == 0)
    row = simplify(row + cache_line / bytes);
}

const std::vector<BufferPtr>& StorageMap::allocated_for(NestId id) const {
  return listed_for(before_nests_, id);
}

const std::vector<BufferPtr>& StorageMap::allocated_for_block(NestId id) const {
  return listed_for(before_steps_, id);
}

BufferPtr StorageMap::buffer(const BufferPtr& planned) const {
  const auto found = storage_.find(planned.get());
  return found == storage_.end() ? planned : found->second.buffer;
}

Expr StorageMap::place(const Expr& load) const {
  const auto found = storage_.find(buffer_of(load).get());
  if (found == storage_.end()) return load;
  const Storage& storage = found->second;
  std::vector<Expr> indices;
  for (const auto& [axis, part, block] : storage.layout) {
    Expr offset = load->operands[axis] - storage.base[axis];
    if (storage.window > 0 && axis == storage.folded_axis)
      offset = storage.window > 1 ? offset % storage.window : make_index(0);
    indices.push_back(part == Part::Whole      ? offset
                      : part == Part::Quotient ? floordiv(offset, block)
                                               : offset % block);
  }
  return make_load(storage.buffer, std::move(indices), load->value);
}

bool StorageMap::is_whole(const BufferPtr& planned) const {
  const auto found = storage_.find(planned.get());
  return found == storage_.end() || found->second.is_whole;
}

bool StorageMap::has_room_for_overhang(const Nest& nest) const {
  return std::ranges::all_of(nest.results, [&](const BufferPtr& result) {
    const auto found = storage_.find(result.get());
    return found != storage_.end() && found->second.has_room;
  });
}

}  // namespace texc::lowering
