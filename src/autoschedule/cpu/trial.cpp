#include "autoschedule/cpu/trial.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "autoschedule/cpu/search.h"

namespace texc::autoschedule {

void change_if_cheaper(ScheduleBuilder& builder, const std::vector<NestId>& changed,
                       std::string_view what, const std::function<void(ScheduleBuilder&)>& change) {
  ScheduleBuilder trial = builder.trial();
  change(trial);
  const auto price = [&](ScheduleBuilder& own, const schedule::Plan& other) {
    std::unordered_set<NestId> same(other.order().begin(), other.order().end());
    for (const NestId id : changed) same.erase(id);
    ByGuess sum;
    for (const NestId id : own.plan().order()) {
      if (!same.contains(id))
        sum += search(own, RemainingLoops::whole(own.plan(), id), Purpose::Estimate).price;
    }
    return sum.mean();
  };
  const std::array prices{price(builder, trial.plan()), price(trial, builder.plan())};
  if (builder.choose(changed.front(), what, prices) == 1) change(builder);
}

}  // namespace texc::autoschedule
