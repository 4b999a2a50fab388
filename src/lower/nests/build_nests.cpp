#include "lower/nests/build_nests.h"

#include <algorithm>
#include <map>

#include "lower/nests/fork_condition.h"
#include "lower/nests/nest_builder.h"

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
    for (const NestId id : plan.order()) {
      if (const std::optional<LoopLevel>& level = plan[id].level) {
        attached_[{level->nest, plan[level->nest].loop_of(level->axis).value()}].push_back(id);
      } else {
        roots_.push_back(id);
      }
    }
  }

  /// A buffer is freed after the last root nest that reads it, so that later ones reuse its memory.
  Block build() {
    std::unordered_map<NestId, std::size_t> turn;
    for (const NestId id : roots_) turn.emplace(id, turn.size());
    std::vector<Block> frees(roots_.size());
    for (const NestId id : roots_) {
      for (const BufferPtr& result : plan_[id].results) {
        if (result->kind != Buffer::Kind::Scratch || plan_.producer(result) != id) continue;
        std::size_t last = turn.at(id);
        for (NestId reader : plan_.readers(result)) {
          while (plan_[reader].level) reader = plan_[reader].level->nest;
          last = std::max(last, turn.at(reader));
        }
        if (last + 1 < roots_.size()) frees[last].emplace_back(Free{storage_.buffer(result)});
      }
    }

    Block block;
    for (std::size_t i = 0; i < roots_.size(); ++i) {
      const bool is_launch = is_for_gpu_ && !plan_[roots_[i]].is<Extern>();
      append(block, is_launch ? launch(roots_[i]) : on_cpu(roots_[i]));
      append(block, std::move(frees[i]));
    }
    return block;
  }

 private:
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
    std::vector<BufferPtr> buffers;
    for (const BufferPtr& result : nest.results) {
      if (result->kind == Buffer::Kind::Scratch && !nest.fill())
        (on_host != nullptr ? *on_host : block)
            .emplace_back(Allocate{buffers.emplace_back(storage_.buffer(result))});
    }
    const auto attached_at = [&](std::size_t position, bool attached_may_fork) {
      Block attached;
      for (const NestId producer : attached_[{id, position}])
        append(attached, produce(producer, attached_may_fork, threads));
      return attached;
    };
    BuiltNest built = nest.is<Extern>()
                          ? BuiltNest{.loops = block_of(std::get<Extern>(nest.kind).call)}
                          : build_nest(loops_.at(id), storage_, may_fork, threads, attached_at);
    Block body;
    append(on_host != nullptr ? *on_host : body, std::move(built.allocations));
    append(body, std::move(built.loops));
    if (nest.is_shared()) {
      const auto kind =
          nest.storage.is_double_buffered ? Fill::Kind::DoubleBuffered : Fill::Kind::Plain;
      body = block_of(Fill{kind, std::move(buffers), std::move(body)});
    }
    block.emplace_back(If{nest.condition, If::Kind::Plain, std::move(body)});
    return block;
  }

  const Plan& plan_;
  const LoopNests& loops_;
  StorageMap storage_;
  bool may_fork_;
  bool is_for_gpu_;
  std::vector<NestId> roots_;
  std::map<std::pair<NestId, std::size_t>, std::vector<NestId>> attached_;
};

}  // namespace

Block build_nests(const Plan& plan, const LoopNests& loops, const Target& target) {
  return ProgramBuilder(plan, loops, target).build();
}

}  // namespace texc::lowering
