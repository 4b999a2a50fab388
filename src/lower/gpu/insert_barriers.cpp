//     for k:                        for k:
//       fill P                        barrier      the last step's readers are done
//       use P                  ->     fill P
//                                     barrier      all of P has been written
//                                     use P

#include <algorithm>
#include <set>

#include "ir/walk.h"
#include "lower/gpu/launches.h"
#include "lower/gpu/passes.h"
#include "lower/loops/any_statement.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

using Buffers = std::set<const Buffer*>;

/// What some thread may have touched since the last barrier.
struct Pending {
  Buffers read;
  Buffers written;

  void merge(const Pending& other) {
    read.insert(other.read.begin(), other.read.end());
    written.insert(other.written.begin(), other.written.end());
  }
};

bool overlap(const Buffers& a, const Buffers& b) {
  return std::ranges::any_of(a, [&](const Buffer* buffer) { return b.contains(buffer); });
}

Buffers buffers_of(const Fill& fill) {
  Buffers buffers;
  for (const BufferPtr& buffer : fill.buffers) buffers.insert(buffer.get());
  return buffers;
}

/// Only blocks that hold a fill get barriers, and `hoist_barriers` has seen to it that all threads
/// run those.
class BarrierInserter {
 public:
  void walk(Block& block, Pending& pending) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      const auto* collective = block[i].as<Collective>();
      if (collective != nullptr && collective->kind == Collective::Kind::Barrier) pending = {};
      const bool is_compound = holds_inner_fill(block[i]);
      const Buffers read = shared_reads(block[i], !is_compound);
      Buffers written;
      bool is_hazard = overlap(read, pending.written);
      if (const auto* fill = block[i].as<Fill>()) {
        // What is copied asynchronously has a barrier after its wait.
        const bool is_awaited = fill->is_asynchronous && fill->kind == Fill::Kind::Ahead;
        if (!is_awaited) written = buffers_of(*fill);
        is_hazard |= fill->kind != Fill::Kind::Ahead &&
                     (overlap(written, pending.read) || overlap(written, pending.written));
      }
      if (is_hazard) {
        pending = {};
        block.emplace(block.begin() + static_cast<std::ptrdiff_t>(i++),
                      Collective{Collective::Kind::Barrier});
      }
      pending.merge({read, {}});
      if (is_compound) walk_inside(block[i], pending);
      pending.merge({{}, written});
    }
  }

 private:
  static bool holds_inner_fill(Statement& statement) {
    bool found = false;
    for_each_block(statement, [&](const Block& block) { found = found || contains<Fill>(block); });
    return found;
  }

  /// Within a fill, each thread touches only its own elements of what is being filled.
  Buffers shared_reads(Statement& statement, bool at_any_depth) const {
    std::vector<Expr> all;
    for_each_expression(statement, [&](const Expr& e) { all.push_back(e); });
    for_each_block(statement, [&](const Block& block) {
      if (at_any_depth) std::ranges::move(expressions_in(block), std::back_inserter(all));
    });
    Buffers read;
    for (const Expr& load : collect(all, Op::Load)) {
      if (buffer_of(load)->kind == Buffer::Kind::Shared) read.insert(buffer_of(load).get());
    }
    for (const BufferPtr& own : being_filled_) read.erase(own.get());
    if (const auto* fill = statement.as<Fill>()) {
      for (const BufferPtr& own : fill->buffers) read.erase(own.get());
    }
    return read;
  }

  void walk_inside(Statement& statement, Pending& pending) {
    if (auto* fill = statement.as<Fill>()) {
      const std::size_t before = being_filled_.size();
      being_filled_.insert(being_filled_.end(), fill->buffers.begin(), fill->buffers.end());
      walk(fill->body, pending);
      being_filled_.resize(before);
      return;
    }
    if (auto* loop = statement.as<For>()) {
      // A step may follow another.
      pending.merge({shared_reads(statement, true), {}});
      for_each_statement(loop->body, [&](const Statement& inner) {
        if (const auto* fill = inner.as<Fill>()) pending.merge({{}, buffers_of(*fill)});
      });
    }
    const Pending before = pending;
    for_each_block(statement, [&](Block& block) {
      Pending inside = before;
      walk(block, inside);
      pending.merge(inside);
    });
  }

  std::vector<BufferPtr> being_filled_;
};

}  // namespace

void insert_barriers(Block& block) {
  for_each_launch(block, [](Launch& launch) {
    Pending pending;
    BarrierInserter().walk(launch.body, pending);
  });
}

}  // namespace texc::lowering
