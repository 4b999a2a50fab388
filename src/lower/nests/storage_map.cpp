#include "lower/nests/storage_map.h"

#include <algorithm>
#include <ranges>

#include "ir/simplify.h"
#include "ir/target.h"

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

}  // namespace

StorageMap::StorageMap(const Plan& plan, const LoopNests& loops, const Target& target) {
  for (const NestId id : plan.order()) {
    const Nest& nest = plan[id];
    const std::vector<NestId> readers = plan.readers(id);
    const auto needs_it_plain = [&](NestId reader) { return plan[reader].is<Extern>(); };
    if (nest.is_pinned || std::ranges::any_of(readers, needs_it_plain)) continue;

    const LoopNest& loop_nest = loops.at(id);
    Storage storage{nullptr, loop_nest.region.base, nest.storage.layout, false, !nest.level};
    for (std::size_t d = 0; nest.storage.layout.empty() && d < nest.axes.size(); ++d)
      storage.layout.push_back({d});
    std::vector<Expr> shape;
    for (const auto& [axis, part, block] : storage.layout) {
      const Expr& capacity = loop_nest.region.capacity[axis];
      shape.push_back(part == Part::Remainder ? make_index(block)
                                              : simplify(floordiv(capacity + (block - 1), block)));
    }

    if (nest.storage.row_padding > 0) {
      shape.back() = simplify(shape.back() + nest.storage.row_padding);
    } else if (!target.gpu && !nest.is_output() && !nest.loops.empty() &&
               nest.loops.back().kind == LoopKind::Vector && !shape.empty()) {
      const std::int64_t lanes =
          std::max<std::int64_t>(loop_nest.levels.back().range.hi()->value, 1);
      const StorageDimension& last = storage.layout.back();
      const auto crosses_rows = [&](NestId reader) { return vectorizes_across_rows(plan[reader]); };
      if (aligned_vector_axis(nest, lanes) == last.axis) {
        storage.has_room =
            last.part == Part::Remainder
                ? last.block % lanes == 0
                : last.part == Part::Whole && std::ranges::none_of(readers, crosses_rows);
      }
      if (storage.has_room && last.part == Part::Whole) {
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
    }

    if (!target.gpu && !nest.storage.layout.empty()) stagger_planes(nest, storage.layout, shape);

    for (const BufferPtr& result : nest.results) {
      if (result->kind != Buffer::Kind::Scratch) continue;
      storage.buffer = make_buffer(result->name, result->dtype, shape,
                                   nest.storage.scope.value_or(result->kind));
      storage_.emplace(result.get(), storage);
    }
  }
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
    const Expr offset = load->operands[axis] - storage.base[axis];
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
  const auto found = storage_.find(nest.results.front().get());
  return found != storage_.end() && found->second.has_room;
}

}  // namespace texc::lowering
