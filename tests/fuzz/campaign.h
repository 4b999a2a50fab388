#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "fuzz/worker.h"

namespace texc::fuzz {

struct Failure {
  std::string fault;  ///< "kind: details".
  std::string trial;
};

/// Draws and judges trials in a worker, so that nothing they do can end it.
class Campaign {
 public:
  Campaign();

  /// Tries the program of this seed under each of its schedules.
  std::optional<Failure> run(Device device, std::uint64_t seed);
  std::optional<Failure> replay(const std::string& trial);
  /// The trials of a seed, to be read.
  std::string show(Device device, std::uint64_t seed);

  /// The least trial found with the same kind of fault, with its inputs and its right results.
  Failure shrunk(const Failure& failure);

  /// How often each verdict, directive and so on has come up, by topic.
  using Tally = std::map<std::string, std::map<std::string, std::int64_t>>;
  const Tally& tally() const { return tally_; }

 private:
  Worker::Reports ask(const std::string& request);

  Worker worker_;
  Tally tally_;
};

}  // namespace texc::fuzz
