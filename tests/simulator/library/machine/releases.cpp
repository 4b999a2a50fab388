#include "machine/releases.h"

#include <algorithm>
#include <utility>

namespace texc::sim {

void ReleaseGraph::begin_block() {
  fenced_.clear();
  seen_.clear();
  acquired_.clear();
}

ReleaseGraph::Event ReleaseGraph::event(int thread, const Release* release, int semantics) const {
  return {Stamp(ordering_.now(), 0, Access::Read, thread), release, (semantics & BlockScope) != 0};
}

std::vector<const ReleaseGraph::Release*> ReleaseGraph::known_to(
    int thread, const std::vector<Event>& events) const {
  std::vector<const Release*> known;
  for (const Event& each : events)
    if (ordering_.precedes(each.stamp, thread)) known.push_back(each.release);
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  return known;
}

const ReleaseGraph::Release* ReleaseGraph::release(int thread, int semantics) {
  const Horizon horizon = ordering_.horizon(thread);
  return &releases_.emplace_back(
      Release{horizon.time, known_to(thread, acquired_), horizon, (semantics & BlockScope) != 0});
}

void ReleaseGraph::fence(int thread, int semantics) {
  if ((semantics & Acquires) != 0)
    for (const Release* seen : known_to(thread, seen_))
      acquired_.push_back(event(thread, seen, semantics));
  if ((semantics & Releases) != 0)
    fenced_.push_back(event(thread, release(thread, semantics), semantics));
}

void ReleaseGraph::read(int thread, std::uint64_t address, int semantics) {
  if (by_address_.empty()) return;
  const auto found = by_address_.find(address);
  if (found == by_address_.end()) return;
  std::vector<Event>& events = (semantics & Acquires) != 0 ? acquired_ : seen_;
  const Event next = event(thread, found->second, semantics);
  // A loop that polls sees the same release many times.
  const auto repeats = [&](const Event& each) {
    return each.release == next.release && each.stamp.thread() == thread &&
           each.block_scope == next.block_scope;
  };
  if (std::ranges::none_of(events, repeats)) events.push_back(next);
}

void ReleaseGraph::write(int thread, std::uint64_t address, int semantics, bool continues) {
  std::vector<const Release*> parents = known_to(thread, fenced_);
  if ((semantics & Releases) != 0) parents.push_back(release(thread, semantics));
  if (parents.empty()) {
    if (!continues) by_address_.erase(address);
    return;
  }
  const Release*& latest = by_address_[address];
  if (continues && latest != nullptr) parents.push_back(latest);
  latest = &releases_.emplace_back(Release{ordering_.now(), std::move(parents)});
}

bool ReleaseGraph::search(Stamp earlier, int thread) const {
  const bool same_block = earlier.time() >= ordering_.block_start();
  std::vector<const Release*> pending;
  for (const Event& each : acquired_)
    if ((same_block || !each.block_scope) && ordering_.precedes(each.stamp, thread))
      pending.push_back(each.release);
  ++searches_;
  while (!pending.empty()) {
    const Release& next = *pending.back();
    pending.pop_back();
    if (next.time <= earlier.time() || std::exchange(next.last_search, searches_) == searches_)
      continue;
    if (next.fence && (same_block || !next.block_scope) && next.fence->covers(earlier)) return true;
    pending.insert(pending.end(), next.parents.begin(), next.parents.end());
  }
  return false;
}

}  // namespace texc::sim
