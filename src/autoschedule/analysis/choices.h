#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace texc::autoschedule {

/// The one place where a candidate is chosen. It takes the cheapest, unless `tune` has asked for
/// another.
class Choices {
 public:
  /// By the name of a decision, which candidate to take: 0 is the cheapest, 1 the next, and so on.
  using Ranks = std::map<std::string, std::size_t>;

  struct Decision {
    std::string stage;
    std::string name;
    std::vector<double> prices;  ///< In cycles, the cheapest first.
  };

  Choices() = default;
  /// These also keep a list of the decisions.
  explicit Choices(Ranks ranks) : ranks_(std::move(ranks)), keeps_list_(true) {}

  static std::size_t cheapest(std::span<const double> prices) {
    return std::ranges::min_element(prices) - prices.begin();
  }
  /// Returns the position in `prices` of the candidate to take.
  std::size_t commit(const std::string& stage, const std::string& decision,
                     std::span<const double> prices);

  const std::vector<Decision>& decisions() const { return decisions_; }

 private:
  Ranks ranks_;
  bool keeps_list_ = false;
  std::vector<Decision> decisions_;
};

}  // namespace texc::autoschedule
