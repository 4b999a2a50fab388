#include "ops/contraction_order.h"

#include <algorithm>
#include <cmath>

namespace texc::ops {
namespace {

/// With more operands, trying every order takes too long, and the cheapest pair goes first.
constexpr std::size_t most_searched = 6;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

struct Order {
  double multiplications = INFINITY;
  std::pair<std::size_t, std::size_t> first_pair{0, 1};
};

Order best_order(const std::vector<Labels>& operands, const Labels& result,
                 const std::map<int, double>& extents) {
  Order best;
  for (std::size_t second = 1; second < operands.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      double cost = 1;
      for (const auto& [label, extent] : extents)
        cost *= has(operands[first], label) || has(operands[second], label) ? extent : 1;
      if (operands.size() > 2 && operands.size() <= most_searched && cost < best.multiplications) {
        std::vector<Labels> rest = operands;
        rest[first] = labels_of_product(operands, first, second, result);
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(second));
        cost += best_order(rest, result, extents).multiplications;
      }
      if (cost < best.multiplications) best = {cost, {first, second}};
    }
  }
  return best;
}

}  // namespace

Labels labels_of_product(const std::vector<Labels>& operands, std::size_t first, std::size_t second,
                         const Labels& result) {
  Labels needed;
  for (const std::size_t own : {first, second}) {
    for (const int label : operands[own]) {
      bool is_needed = has(result, label);
      for (std::size_t other = 0; other < operands.size(); ++other)
        is_needed |= other != first && other != second && has(operands[other], label);
      if (is_needed && !has(needed, label)) needed.push_back(label);
    }
  }
  return needed;
}

std::pair<std::size_t, std::size_t> next_pair(const std::vector<Labels>& operands,
                                              const Labels& result,
                                              const std::map<int, double>& extents) {
  return best_order(operands, result, extents).first_pair;
}

}  // namespace texc::ops
