#include "schedule/lower/build_nests.h"

#include <algorithm>
#include <map>

#include "schedule/lower/nest_builder.h"

namespace texc::schedule {

using namespace ir;

namespace {

class ProgramBuilder {
 public:
  ProgramBuilder(const Plan& plan, const LoopNests& loops, const Target& target)
      : plan_(plan), loops_(loops), storage_(plan, loops), may_fork_(target.threads > 1) {
    for (const NestId id : plan.order()) {
      if (const std::optional<Site>& site = plan[id].site) {
        guests_[{site->nest, plan[site->nest].loop_of(site->axis).value()}].push_back(id);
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
          while (plan_[reader].site) reader = plan_[reader].site->nest;
          last = std::max(last, turn.at(reader));
        }
        if (last + 1 < roots_.size()) frees[last].emplace_back(Free{storage_.buffer(result)});
      }
    }

    Block block;
    for (std::size_t i = 0; i < roots_.size(); ++i) {
      append(block, produce(roots_[i], may_fork_));
      append(block, std::move(frees[i]));
    }
    return block;
  }

 private:
  Block produce(NestId id, bool may_fork) {
    const Nest& nest = plan_[id];
    Block block;
    for (const BufferPtr& result : nest.results) {
      if (result->kind == Buffer::Kind::Scratch && !nest.fill)
        block.emplace_back(Allocate{storage_.buffer(result)});
    }
    const auto guests_at = [&](std::size_t position, bool guests_may_fork) {
      Block guests;
      for (const NestId guest : guests_[{id, position}])
        append(guests, produce(guest, guests_may_fork));
      return guests;
    };
    block.emplace_back(If{nest.condition, If::Kind::Plain,
                          nest.host_call
                              ? block_of(*nest.host_call)
                              : build_nest(loops_.at(id), storage_, may_fork, guests_at)});
    return block;
  }

  const Plan& plan_;
  const LoopNests& loops_;
  StorageMap storage_;
  bool may_fork_;
  std::vector<NestId> roots_;
  std::map<std::pair<NestId, std::size_t>, std::vector<NestId>> guests_;
};

}  // namespace

Block build_nests(const Plan& plan, const LoopNests& loops, const Target& target) {
  return ProgramBuilder(plan, loops, target).build();
}

}  // namespace texc::schedule
