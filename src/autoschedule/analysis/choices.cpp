#include "autoschedule/analysis/choices.h"

#include <algorithm>
#include <numeric>

namespace texc::autoschedule {

std::size_t Choices::commit(const std::string& stage, const std::string& decision,
                            std::span<const double> prices) {
  if (!keeps_list_) return cheapest(prices);

  std::vector<std::size_t> order(prices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return prices[i]; });
  Decision& listed = decisions_.emplace_back(Decision{stage, decision, {}});
  for (const std::size_t i : order) listed.prices.push_back(prices[i]);

  const auto asked = ranks_.find(decision);
  return order[asked == ranks_.end() ? 0 : std::min(asked->second, order.size() - 1)];
}

}  // namespace texc::autoschedule
