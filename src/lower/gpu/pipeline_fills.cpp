//     for k:                        for k in the first two steps:
//       fill P for step k             start to fill P[k]; commit
//       use P                  ->   for k:
//                                     wait until just one group is under way
//                                     barrier
//                                     start to fill P[(k + 2) % 3] for step k + 2; commit
//                                     use P[k % 3]
//
// The one barrier both shows step k's copies to all threads, and ends their use of the buffer that
// is filled next. Past the last step the groups are empty, so the wait always counts the same.

#include <algorithm>

#include "lower/gpu/fetch_ahead.h"
#include "lower/gpu/passes.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;

namespace {

std::optional<Block> pipeline(For& loop) {
  if (loop.kind != LoopKind::Serial) return std::nullopt;
  FetchedAhead fetched(loop, Fill::Kind::Pipelined);
  if (fetched.fills.empty()) return std::nullopt;
  const std::int64_t stages = std::ranges::max(fetched.fills, {}, &Fill::stages).stages;
  Block out = fetched.allocate(stages);

  const auto start = [&](Fill::Kind kind, const Expr& step, const Expr& stage) {
    Block copies;
    for (const Fill& fill : fetched.fills)
      append(copies, fetched.in_buffer(stage, fetched.at_step(step, fill.body)));
    Block body = block_of(If{step < loop.end, If::Kind::Plain, std::move(copies)});
    body.emplace_back(Collective{Collective::Kind::CommitCopies});
    return Fill{kind, fetched.buffers(), std::move(body), stages, true};
  };
  const Expr first = make_variable("stage", Variable::Kind::Axis);
  Fill prologue = start(Fill::Kind::Plain, loop.begin + first, first);
  prologue.body = block_of(For{first, make_index(0), make_index(stages - 1), LoopKind::Unrolled,
                               std::move(prologue.body)});
  out.emplace_back(std::move(prologue));

  const Expr count = loop.variable - loop.begin;
  Block body{
      Collective{Collective::Kind::AwaitCopies, {make_index(stages - 2)}},
      Collective{Collective::Kind::Barrier},
      start(Fill::Kind::Ahead, loop.variable + (stages - 1), (count + (stages - 1)) % stages)};
  append(body, fetched.in_buffer(count % stages, std::move(loop.body)));
  loop.body = std::move(body);
  out.emplace_back(std::move(loop));
  return out;
}

}  // namespace

void pipeline_fills(Block& block) { replace_loops(block, pipeline); }

}  // namespace texc::lowering
