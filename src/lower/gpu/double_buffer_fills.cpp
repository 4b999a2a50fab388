//     for k:                        fill P[0] for the first step
//       fill P for step k           for k:
//       use P                  ->     next = what step k + 1 needs
//                                     barrier
//                                     use P[k % 2]
//                                     fill P[(k + 1) % 2] from next
//
// The loads are then in flight during the work, and a step needs one barrier and not two.

#include "lower/gpu/fetch_ahead.h"
#include "lower/gpu/passes.h"
#include "lower/gpu/tile_loops.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;

namespace {

Store* only_store(Block& block) {
  Store* store = nullptr;
  for_each_statement(block, [&](Statement& statement) {
    if (statement.as<Store>() != nullptr) store = statement.as<Store>();
  });
  return store;
}

/// Allocates a register for each element that a thread stores in the fill.
std::vector<Expr> declare_next(const Fill& fill, Block& block) {
  TileLoops loops;
  for_each_statement(fill.body, [&](const Statement& statement) {
    if (const auto* loop = statement.as<For>()) loops.push_back(TileLoop::of(*loop));
  });
  std::vector<Expr> next;
  next.reserve(fill.buffers.size());
  for (const BufferPtr& buffer : fill.buffers)
    next.push_back(declare_registers(buffer->name + ".next", buffer->dtype, loops, block));
  return next;
}

std::optional<Block> double_buffer(For& loop) {
  if (loop.kind != LoopKind::Serial) return std::nullopt;
  FetchedAhead fetched(loop, Fill::Kind::DoubleBuffered);
  if (fetched.fills.empty()) return std::nullopt;
  Block out = fetched.allocate(2);
  const Expr count = loop.variable - loop.begin;
  Block first;
  Block fetches;
  Block commits;
  for (const Fill& fill : fetched.fills) {
    Block fetch = fetched.at_step(loop.variable + 1, fill.body);
    Block commit = fetched.in_buffer((count + 1) % 2, fetch);
    if (only_store(fetch) == nullptr) continue;
    only_store(commit)->values = only_store(fetch)->targets = declare_next(fill, out);
    append(first, fetched.in_buffer(make_index(0), fetched.at_step(loop.begin, fill.body)));
    append(fetches, std::move(fetch));
    append(commits, std::move(commit));
  }

  const auto fill_if = [&](const Expr& condition, Fill::Kind kind, Block body) {
    return If{condition, If::Kind::Plain, block_of(Fill{kind, fetched.buffers(), std::move(body)})};
  };
  out.emplace_back(fill_if(loop.begin < loop.end, Fill::Kind::Plain, std::move(first)));
  const Expr has_next = loop.variable + 1 < loop.end;
  Block body = block_of(If{has_next, If::Kind::Plain, std::move(fetches)});
  body.emplace_back(Collective{Collective::Kind::Barrier});
  append(body, fetched.in_buffer(count % 2, std::move(loop.body)));
  body.emplace_back(fill_if(has_next, Fill::Kind::Ahead, std::move(commits)));
  loop.body = std::move(body);
  out.emplace_back(std::move(loop));
  return out;
}

}  // namespace

void double_buffer_fills(Block& block) { replace_loops(block, double_buffer); }

}  // namespace texc::lowering
