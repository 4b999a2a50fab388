#pragma once

// The order that fences and strong accesses give, which is all that one block has with another.
//
//   writer: data = 1; fence; flag = 1 (strong)      reader: sees flag == 1 (strong); fence; data
//
// `st.release` and `ld.acquire` each bring their own fence. Barriers may stand between the steps of
// either side, so that different threads of a block take them.

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "machine/ordering.h"

namespace texc::sim {

/// What a fence or a strong access does beyond itself, as bits.
enum Semantics : std::uint8_t { Releases = 1, Acquires = 2, BlockScope = 4 };

class ReleaseGraph {
 public:
  explicit ReleaseGraph(Ordering& ordering) : ordering_(ordering) {}

  void begin_block();
  void fence(int thread, int semantics);
  void read(int thread, std::uint64_t address, int semantics);
  /// An atomic `continues` what the address has released so far, and a store replaces it.
  void write(int thread, std::uint64_t address, int semantics, bool continues);

  /// Whether `thread` of the running block has acquired a release that came after `earlier`.
  bool precedes(Stamp earlier, int thread) const {
    return !acquired_.empty() && search(earlier, thread);
  }

 private:
  /// A set of accesses: those before a fence, if it has one, and those of its parents.
  struct Release {
    std::uint64_t time;  ///< Later than all of them.
    std::vector<const Release*> parents;
    std::optional<Horizon> fence;
    bool block_scope = false;
    mutable std::uint64_t last_search = 0;
  };

  /// The moment at which a thread of the running block made, saw or acquired a release.
  struct Event {
    Stamp stamp;
    const Release* release;
    bool block_scope = false;
  };

  Event event(int thread, const Release* release, int semantics) const;
  /// The distinct releases of the events that barriers put before what `thread` does now.
  std::vector<const Release*> known_to(int thread, const std::vector<Event>& events) const;
  const Release* release(int thread, int semantics);
  bool search(Stamp earlier, int thread) const;

  Ordering& ordering_;
  std::deque<Release> releases_;
  std::unordered_map<std::uint64_t, const Release*> by_address_;
  std::vector<Event> fenced_;
  std::vector<Event> seen_;
  std::vector<Event> acquired_;
  mutable std::uint64_t searches_ = 0;
};

}  // namespace texc::sim
