#include "ir/step_loop_search.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/diagnostics.h"

namespace texc::ir {
namespace {

/// Real cycles need a few tries for each stage. Contrived ones could take exponentially many.
constexpr std::size_t most_tries_per_stage = 1000;

/// Tries the dimensions of one stage after another, and backtracks where a dependence objects.
class AxisSearch {
 public:
  AxisSearch(const Component& cycle, std::vector<SharedAxis> outer_axes)
      : stages_(cycle.stages), dependences_(cycle.dependences), axes_(std::move(outer_axes)) {
    const DependencesByReader by_reader = index_by_reader(dependences_);
    std::unordered_map<const Stage*, std::size_t> places{{stages_.back().get(), 0}};
    search_order_ = {stages_.back().get()};
    for (std::size_t i = 0; i < search_order_.size(); ++i) {
      for (const Dependence* each : by_reader.at(search_order_[i])) {
        if (places.try_emplace(each->producer, places.size()).second)
          search_order_.push_back(each->producer);
      }
    }
    settled_by_.resize(stages_.size());
    for (const Dependence* each : dependences_)
      settled_by_[std::max(places.at(each->reader), places.at(each->producer))].push_back(each);
  }

  std::optional<CycleLoop> run() {
    StepLoop loop{stages_};
    std::optional<SharedAxis> time = find_time(false);
    loop.is_backward = !time;
    if (!time) time = find_time(true);
    if (!time) return std::nullopt;

    Dependences within_step;
    for (const Dependence* each : dependences_) {
      const Direction direction = direction_along(*time, *each);
      const bool is_earlier = direction == Direction::Below || direction == Direction::Above;
      if (!is_earlier) within_step.push_back(each);
      if (direction == Direction::Same) continue;
      loop.reads_back[each->reader][each->read] =
          is_earlier ? StepLoop::Reach::Earlier : StepLoop::Reach::NotLater;
    }
    axes_.insert(axes_.begin(), std::move(*time));
    const auto is_same = [](const Dependence&, Direction d) { return d == Direction::Same; };
    while (std::optional<SharedAxis> axis = find(is_same, [](const SharedAxis&) { return true; }))
      axes_.push_back(std::move(*axis));
    // An outer loop's axes know of stages that are not in this one.
    for (const SharedAxis& axis : axes_) {
      SharedAxis& own = loop.axes.emplace_back();
      for (const StagePtr& stage : stages_) own.emplace(stage.get(), axis.at(stage.get()));
    }
    return CycleLoop{std::move(loop), std::move(within_step)};
  }

  /// Blames a dependence without which there would be an order. Of those, a read of a state that is
  /// defined further on is the likeliest mistake, and then one that looks ahead.
  [[noreturn]] void refuse() const {
    for (const StagePtr& stage : stages_) {
      if (stage->kind != StageKind::Extern) continue;
      throw Error(fmt::format("the extern stage {} cannot be part of a recurrence", stage->name()),
                  {}, stage->location);
    }
    const auto place = [&](const Stage* stage) {
      return std::ranges::find(stages_, stage, &StagePtr::get) - stages_.begin();
    };
    Dependences suspects = dependences_;
    std::ranges::stable_partition(suspects, [&](const Dependence* each) {
      return place(each->producer) >= place(each->reader);
    });
    constexpr std::ptrdiff_t most_suspects = 32;
    const Dependence* blamed = suspects.front();
    for (const bool is_backward : {true, false}) {
      const auto tried = suspects | std::views::take(most_suspects);
      const auto found = std::ranges::find_if(
          tried, [&](const Dependence* each) { return find_time(is_backward, each).has_value(); });
      if (found != tried.end()) blamed = *found;
    }
    throw Error(
        fmt::format("{} reads {}, which is not provably computed before it is needed",
                    blamed->reader->name(),
                    blamed->read.defined() ? to_string(blamed->read) : blamed->producer->name()),
        "a recurrence must read earlier steps along some axis, as in H[t - 1], or else only later "
        "ones",
        blamed->reader->location);
  }

 private:
  static Direction direction_along(const SharedAxis& axis, const Dependence& dependence) {
    return dependence.direction(axis.at(dependence.reader), axis.at(dependence.producer));
  }

  bool is_free(const Stage* stage, std::size_t d) const {
    const auto has_it = [&](const SharedAxis& axis) { return axis.at(stage) == d; };
    return std::ranges::none_of(axes_, has_it) && moving_axis(*stage, d).has_value();
  }

  /// The first choice of a dimension for each stage that `allows` every dependence, and `suits`.
  std::optional<SharedAxis> find(const std::function<bool(const Dependence&, Direction)>& allows,
                                 const std::function<bool(const SharedAxis&)>& suits) const {
    SharedAxis axis;
    const auto holds = [&](const Dependence* each) {
      return allows(*each, direction_along(axis, *each));
    };
    std::vector<std::size_t> next{0};  // The dimension to try, for each stage so far.
    for (std::size_t tries = most_tries_per_stage * stages_.size(); tries > 0 && !next.empty();
         --tries) {
      const std::size_t i = next.size() - 1;
      const Stage* stage = search_order_[i];
      const std::size_t d = axis[stage] = next[i]++;
      if (d == stage->shape.size()) {
        next.pop_back();
      } else if (is_free(stage, d) && std::ranges::all_of(settled_by_[i], holds)) {
        if (next.size() < stages_.size()) {
          next.push_back(0);
        } else if (suits(axis)) {
          return axis;
        }
      }
    }
    return std::nullopt;
  }

  std::optional<SharedAxis> find_time(bool is_backward, const Dependence* excused = nullptr) const {
    const Direction earlier = is_backward ? Direction::Above : Direction::Below;
    const Direction not_later = is_backward ? Direction::NotBelow : Direction::NotAbove;
    return find(
        [&](const Dependence& each, Direction d) {
          return d == Direction::Same || d == earlier || d == not_later || &each == excused;
        },
        [&](const SharedAxis& axis) {
          return std::ranges::any_of(dependences_, [&](const Dependence* each) {
            return each == excused || direction_along(axis, *each) == earlier;
          });
        });
  }

  const std::vector<StagePtr>& stages_;
  const Dependences& dependences_;
  std::vector<SharedAxis> axes_;  ///< Those that are taken.
  /// Each stage but the first is read by one before it.
  std::vector<const Stage*> search_order_;
  /// By the position in `search_order_` of the later of their two stages.
  std::vector<Dependences> settled_by_;
};

}  // namespace

std::optional<CycleLoop> find_step_loop(const Component& cycle,
                                        const std::vector<SharedAxis>& outer_axes) {
  return AxisSearch(cycle, outer_axes).run();
}

void refuse_cycle(const Component& cycle, const std::vector<SharedAxis>& outer_axes) {
  AxisSearch(cycle, outer_axes).refuse();
}

}  // namespace texc::ir
