#include "lower/nests/build_nests.h"

#include <algorithm>
#include <map>

#include "ir/walk.h"
#include "lower/nests/fork_condition.h"
#include "lower/nests/nest_builder.h"
#include "schedule/steps.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

class ProgramBuilder {
 public:
  ProgramBuilder(const Plan& plan, const LoopNests& loops, const Target& target)
      : plan_(plan),
        loops_(loops),
        storage_(plan, loops, target),
        may_fork_(target.threads > 1),
        is_for_gpu_(target.gpu.has_value()) {
    std::ranges::copy_if(plan.parameters.sizes, std::back_inserter(unknown_sizes_),
                         is_computed_size);
    for (const NestId id : plan.order()) {
      if (const std::optional<LoopLevel>& level = plan[id].level) {
        attached_[{level->nest, plan.position_of(*level)}].push_back(id);
      } else {
        roots_.push_back(id);
      }
    }
  }

  Block build() {
    std::vector<Block> frees = frees_after_roots();
    Block block;
    for (std::size_t i = 0; i < roots_.size(); ++i) {
      const Nest& root = plan_[roots_[i]];
      if (root.takes_size()) {
        append(block, take_size(std::get<Extern>(root.kind).call));
      } else {
        append(block, is_for_gpu_ && !root.is<Extern>() ? launch(roots_[i]) : on_cpu(roots_[i]));
      }
      append(block, std::move(frees[i]));
    }
    return block;
  }

 private:
  /// A buffer is freed after the last root nest that reads it, so that later ones reuse its memory.
  std::vector<Block> frees_after_roots() const {
    std::unordered_map<NestId, std::size_t> turn;
    for (const NestId id : roots_) turn.emplace(id, turn.size());
    std::vector<Block> frees(roots_.size());
    for (const NestId id : roots_) {
      for (const BufferPtr& result : plan_[id].results) {
        if (result->kind != Buffer::Kind::Scratch || plan_.producer(result) != id ||
            !storage_.is_whole(result) || plan_[id].takes_size())
          continue;
        std::size_t last = turn.at(id);
        for (const NestId reader : plan_.readers(result))
          last = std::max(last, turn.at(plan_.root_of(reader)));
        if (last + 1 < roots_.size()) frees[last].emplace_back(Free{storage_.buffer(result)});
      }
    }
    return frees;
  }

  /// The call that makes a computed size known, and then the checks that have been waiting for it.
  Block take_size(const CallFunction& call) {
    const Expr& size = plan_.parameters.sizes[std::get<TakeSize>(call.callee).number];
    std::erase_if(unknown_sizes_, [&](const Expr& e) { return e.same_as(size); });
    Block block{with_storage(call)};
    for (const Assert& check : plan_.preconditions) {
      std::vector<Expr> used = check.values;
      used.push_back(check.condition);
      const auto uses_size = [&](const Expr& e) { return uses(e, size); };
      const auto waits = [&](const Expr& e) { return uses_any(e, unknown_sizes_); };
      if (std::ranges::any_of(used, uses_size) && std::ranges::none_of(used, waits))
        block.emplace_back(check);
    }
    return block;
  }

  CallFunction with_storage(CallFunction call) const {
    for (BufferPtr& buffer : call.buffers) buffer = storage_.buffer(buffer);
    return call;
  }

  /// The nest, and all those inside it.
  void add_with_attached(NestId id, std::vector<NestId>& nests) {
    nests.push_back(id);
    for (std::size_t position = 0; position < plan_[id].loops.size(); ++position) {
      for (const NestId producer : attached_[{id, position}]) add_with_attached(producer, nests);
    }
  }

  Block on_cpu(NestId root) {
    Block block = produce(root, may_fork_, nullptr);
    std::vector<NestId> nests;
    add_with_attached(root, nests);
    for_each_statement(block, [&](Statement& statement) {
      if (auto* loop = statement.as<For>(); loop != nullptr && loop->kind == LoopKind::Parallel)
        loop->is_worth_forking = is_worth_forking(plan_, nests);
    });
    return block;
  }

  Block launch(NestId root) {
    std::vector<NestId> nests;
    add_with_attached(root, nests);
    const ThreadBlock threads(loops_, nests);
    Block block;
    Block body = produce(root, false, &threads, &block);
    block.emplace_back(threads.launch(std::move(body)));
    return block;
  }

  /// The device's own memory is for the host to allocate: `on_host` takes those statements.
  Block produce(NestId id, bool may_fork, const ThreadBlock* threads, Block* on_host = nullptr) {
    const Nest& nest = plan_[id];
    Block block;
    std::vector<BufferPtr> buffers = storage_.allocated_for(id);
    for (const BufferPtr& buffer : buffers)
      (on_host != nullptr ? *on_host : block).emplace_back(Allocate{buffer});
    // At a recurrence's loop, what depends on its state comes after the loops within.
    const auto attached = [&](bool follows_steps) {
      return [&, follows_steps](std::size_t position, bool attached_may_fork) {
        Block statements;
        for (const NestId other : attached_[{id, position}]) {
          if (follows_steps == (recurrences_.contains(other) && recurrences_.at(other) == id))
            append(statements, produce(other, attached_may_fork, threads));
        }
        return statements;
      };
    };
    BuiltNest built;
    if (nest.is<Extern>()) {
      built.loops = block_of(with_storage(std::get<Extern>(nest.kind).call));
    } else if (nest.is<Recurrence>()) {
      built = build_steps(loops_.at(id), storage_, may_fork, threads,
                          {attached(false), attached(true), storage_.allocated_for_block(id)});
    } else {
      built = build_nest(loops_.at(id), storage_, may_fork, threads, attached(false));
    }
    Block body;
    append(on_host != nullptr ? *on_host : body, std::move(built.allocations));
    append(body, std::move(built.loops));
    if (nest.is_shared()) {
      const std::int64_t stages = nest.storage.pipeline_stages;
      const auto kind = stages > 0                        ? Fill::Kind::Pipelined
                        : nest.storage.is_double_buffered ? Fill::Kind::DoubleBuffered
                                                          : Fill::Kind::Plain;
      body = block_of(Fill{kind, std::move(buffers), std::move(body), stages});
    }
    block.emplace_back(If{nest.condition, If::Kind::Plain, std::move(body)});
    return block;
  }

  const Plan& plan_;
  const LoopNests& loops_;
  StorageMap storage_;
  std::unordered_map<NestId, NestId> recurrences_ = recurrences_around(plan_);
  bool may_fork_;
  bool is_for_gpu_;
  std::vector<Expr> unknown_sizes_;
  std::vector<NestId> roots_;
  std::map<std::pair<NestId, std::size_t>, std::vector<NestId>> attached_;
};

}  // namespace

Block build_nests(const Plan& plan, const LoopNests& loops, const Target& target) {
  return ProgramBuilder(plan, loops, target).build();
}

}  // namespace texc::lowering
