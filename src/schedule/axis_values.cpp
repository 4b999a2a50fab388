#include "schedule/axis_values.h"

#include <ranges>

#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

void derive_extents(const std::vector<Relation>& relations, ExprMap<Expr>& extents) {
  for (const Relation& relation : relations) {
    if (const auto* split = std::get_if<Split>(&relation)) {
      if (!extents.contains(split->parent)) continue;
      const Expr other =
          simplify(floordiv(extents.at(split->parent) + (split->count - 1), split->count));
      extents[split->outer] = split->counts_parts ? make_index(split->count) : other;
      extents[split->inner] = split->counts_parts ? other : make_index(split->count);
    } else if (const auto& fuse = std::get<Fuse>(relation); extents.contains(fuse.outer)) {
      // Two reversed axes must not make a positive product.
      extents[fuse.fused] =
          simplify(maximum(extents.at(fuse.outer), 0) * maximum(extents.at(fuse.inner), 0));
    }
  }
}

std::vector<Tail> derive_offsets(const std::vector<Relation>& relations,
                                 const ExprMap<Expr>& extents, ExprMap<Expr>& offsets) {
  std::vector<Tail> tails;
  for (const Relation& relation : std::views::reverse(relations)) {
    if (const auto* split = std::get_if<Split>(&relation)) {
      if (!offsets.contains(split->outer)) continue;
      const Expr offset =
          simplify(offsets.at(split->outer) * extents.at(split->inner) + offsets.at(split->inner));
      offsets[split->parent] = offset;
      tails.push_back({split->parent, offset < extents.at(split->parent)});
    } else if (const auto& fuse = std::get<Fuse>(relation); offsets.contains(fuse.fused)) {
      const std::vector<Expr> operands{offsets.at(fuse.fused), extents.at(fuse.inner)};
      offsets.try_emplace(fuse.outer, simplify(make(Op::FloorDiv, Int64, operands, Mark::Natural)));
      offsets.try_emplace(fuse.inner, simplify(make(Op::Mod, Int64, operands, Mark::Natural)));
    }
  }
  return tails;
}

}  // namespace texc::schedule
