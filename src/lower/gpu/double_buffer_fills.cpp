//     for k:                        fill P[0] for the first step
//       fill P for step k           for k:
//       use P                  ->     next = what step k + 1 needs
//                                     barrier
//                                     use P[k % 2]
//                                     fill P[(k + 1) % 2] from next
//
// The loads are then in flight during the work, and a step needs one barrier and not two.

#include <algorithm>

#include "ir/walk.h"
#include "lower/gpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

Block substituted(Block block, Substitution values) {
  transform_expressions(block, Substituter(std::move(values)));
  return block;
}

Store* only_store(Block& block) {
  Store* store = nullptr;
  for_each_statement(block, [&](Statement& statement) {
    if (statement.as<Store>() != nullptr) store = statement.as<Store>();
  });
  return store;
}

class Pipeline {
 public:
  explicit Pipeline(For& loop) : loop_(loop), step_(loop.variable - loop.begin) {}

  /// Returns what goes before the loop.
  Block run() {
    Substitution names;
    Block work;
    for (Statement& statement : loop_.body) {
      if (const auto* let = statement.as<Let>())
        names[let->variable] = substitute(let->value, names);
      auto* fill = statement.as<Fill>();
      if (fill != nullptr && fill->kind == Fill::Kind::DoubleBuffered) {
        split(fill->buffers, substituted(std::move(fill->body), names));
      } else {
        work.push_back(std::move(statement));
      }
    }
    if (doubled_.empty()) {
      loop_.body = std::move(work);
      return {};
    }
    std::erase_if(work, [&](const Statement& statement) {
      const auto* allocate = statement.as<Allocate>();
      return allocate != nullptr && doubled_.contains(allocate->buffer.get());
    });

    const Expr has_next = loop_.variable + 1 < loop_.end;
    loop_.body = block_of(If{has_next, If::Kind::Plain, std::move(fetch_)});
    loop_.body.emplace_back(Collective{Collective::Kind::Barrier});
    append(loop_.body, in_half(step_ % 2, std::move(work)));
    loop_.body.emplace_back(If{has_next, If::Kind::Plain, std::move(commit_)});
    before_.emplace_back(If{loop_.begin < loop_.end, If::Kind::Plain, std::move(first_)});
    return std::move(before_);
  }

 private:
  Block in_half(const Expr& half, Block block) const {
    transform_expressions(block, Rewriter([&](const Expr& e) {
                            if (e->op != Op::Load) return e;
                            const auto both = doubled_.find(buffer_of(e).get());
                            if (both == doubled_.end()) return e;
                            std::vector<Expr> indices = e->operands;
                            indices.insert(indices.begin(), half);
                            return make_load(both->second, std::move(indices), e->value);
                          }));
    return block;
  }

  void split(const std::vector<BufferPtr>& singles, const Block& body) {
    std::vector<Expr> tile;
    std::vector<Expr> tile_shape;
    for_each_statement(body, [&](const Statement& statement) {
      if (const auto* loop = statement.as<For>()) {
        tile.push_back(loop->variable);
        tile_shape.push_back(loop->end);
      }
    });
    std::vector<BufferPtr> buffers;
    std::vector<Expr> next;
    for (const BufferPtr& single : singles) {
      std::vector<Expr> shape = single->shape;
      shape.insert(shape.begin(), make_index(2));
      buffers.push_back(doubled_[single.get()] =
                            make_buffer(single->name, single->dtype, shape, single->kind));
      next.push_back(make_load(
          make_buffer(single->name + ".next", single->dtype, tile_shape, Buffer::Kind::Register),
          tile));
      before_.emplace_back(Allocate{buffers.back()});
      before_.emplace_back(Allocate{buffer_of(next.back())});
    }

    Block fetch = substituted(body, {{loop_.variable, loop_.variable + 1}});
    Block commit = in_half((step_ + 1) % 2, fetch);
    if (only_store(fetch) == nullptr) return;
    only_store(fetch)->targets = next;
    only_store(commit)->values = next;
    append(fetch_, std::move(fetch));
    commit_.emplace_back(Fill{Fill::Kind::Ahead, buffers, std::move(commit)});
    first_.emplace_back(
        Fill{Fill::Kind::Plain, buffers,
             in_half(make_index(0), substituted(body, {{loop_.variable, loop_.begin}}))});
  }

  For& loop_;
  Expr step_;
  std::unordered_map<const Buffer*, BufferPtr> doubled_;
  Block before_;
  Block first_;
  Block fetch_;
  Block commit_;
};

}  // namespace

void double_buffer_fills(Block& block) {
  Block out;
  for (Statement& statement : block) {
    for_each_block(statement, double_buffer_fills);
    if (auto* loop = statement.as<For>(); loop != nullptr && loop->kind == LoopKind::Serial)
      append(out, Pipeline(*loop).run());
    out.push_back(std::move(statement));
  }
  block = std::move(out);
}

}  // namespace texc::lowering
