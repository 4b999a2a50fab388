#include "machine/traffic.h"

#include <algorithm>

namespace texc::sim {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

/// A set of up to 32 numbers, quick for those that come in order.
class Distinct {
 public:
  bool insert(std::uint64_t value) {
    if (size_ > 0 && value <= largest_) {
      for (int i = size_ - 1; i >= 0; --i)
        if (values_[i] == value) return false;
    }
    largest_ = std::max(largest_, value);
    values_[size_++] = value;
    return true;
  }
  int size() const { return size_; }

 private:
  PerLane<std::uint64_t> values_;
  std::uint64_t largest_ = 0;
  int size_ = 0;
};

int sectors(const Request& request, Lanes lanes) {
  Distinct distinct;
  for (const int lane : Each{lanes}) distinct.insert(request.addresses[lane] / kSectorBytes);
  return distinct.size();
}

/// A pass serves one word of each bank, to any number of lanes. Accesses of 8 and 16 bytes go by
/// half and quarter warps; as they are aligned, two that share a bank share their first.
int conflicts(const Request& request, Lanes lanes) {
  const int together = kWarpSize / std::max(1, request.bytes / kBankBytes);
  int extra = 0;
  for (int start = 0; start < kWarpSize; start += together) {
    Distinct words;
    std::array<std::uint8_t, kBanks> passes{};
    int most = 1;
    for (const int lane : Each{lanes & kAllLanes >> (kWarpSize - together) << start}) {
      const std::uint64_t word = request.addresses[lane] / kBankBytes;
      if (words.insert(word)) most = std::max<int>(most, ++passes[word % kBanks]);
    }
    extra += most - 1;
  }
  return extra;
}

}  // namespace

void count_traffic(const Request& request, Counters& counters) {
  Lanes global = request.space == Space::Global ? request.lanes : 0;
  Lanes shared = request.space == Space::Shared ? request.lanes : 0;
  if (request.space == Space::Generic) {
    for (const int lane : Each{request.lanes}) {
      const Space space = space_of(request.addresses[lane]);
      if (space == Space::Global) global |= only(lane);
      if (space == Space::Shared) shared |= only(lane);
    }
  }
  const bool loads = !writes(request.access);
  if (global != 0) {
    (loads                              ? counters.sectors_loaded
     : request.access >= Access::Update ? counters.sectors_updated
                                        : counters.sectors_stored) += sectors(request, global);
  }
  if (request.loads_matrices) {
    ++counters.matrix_loads;
    counters.matrix_load_conflicts += conflicts(request, shared);
  } else if (shared != 0) {
    ++(loads ? counters.shared_loads : counters.shared_stores);
    (loads ? counters.load_conflicts : counters.store_conflicts) += conflicts(request, shared);
  }
}

}  // namespace texc::sim
