#pragma once

#include <cstdint>
#include <vector>

#include "machine/kernel.h"
#include "machine/lanes.h"

namespace texc::sim {

class Block;

/// A `cp.async` that its thread has not yet waited for.
struct PendingCopy {
  std::uint64_t address;
  int bytes;
  int lane;
  std::uint32_t group;
};

/// Up to 32 threads. Each has its own program counter, as since sm_70, and those that share one run
/// together.
class Warp {
 public:
  Warp(Block& block, int first_thread, int threads);

  // For the block.

  void start(std::uint64_t block_index);
  /// Runs until every lane has exited or waits. Returns true if it stopped sooner, so that others
  /// can set what it polls. Registers are borrowed from `spare` until the warp finishes.
  bool run(std::vector<std::vector<Row>>& spare);
  bool finished() const { return paths_.empty(); }
  /// A barrier at which some lanes wait, or null.
  const Instruction* barrier() const;
  void check_not_stuck() const;
  void check_all_at(const Instruction& barrier) const;
  void leave_barrier();

  // For instructions.

  Block& block() const { return *block_; }
  Lanes lanes() const { return lanes_; }
  int thread(int lane) const { return first_thread_ + lane; }

  const Row* read(Operand operand) const {
    return (operand.constant ? constants_ : registers_.data()) + operand.row;
  }
  Row* write(Operand operand) { return registers_.data() + operand.row; }

  /// For operands whose width is not known until they are decoded.
  std::uint64_t bits(Operand operand, int lane) const {
    return operand.wide ? get<std::uint64_t>(read(operand), lane) : (*read(operand))[lane];
  }
  void set_bits(Operand operand, int lane, std::uint64_t value) {
    operand.wide ? put(write(operand), lane, value)
                 : put(write(operand), lane, static_cast<std::uint32_t>(value));
  }

  /// The lanes in which a predicate holds.
  Lanes predicate(Operand operand) const;

  /// The collective at which `lane` waits. Lanes may meet from different places.
  const Instruction& reached(int lane) const { return *reached_[lane]; }

  /// Notes an instruction with which a loop might wait for another thread.
  void poll() { ++polls_; }

  std::vector<PendingCopy> pending_copies;
  PerLane<std::uint32_t> committed_groups{};

 private:
  enum class State : std::uint8_t { Ready, Yielded, AtCollective, AtBarrier };

  struct Path {
    std::uint32_t pc;
    Lanes lanes;
    State state;
  };

  void set_fixed_rows();
  void add(std::uint32_t pc, Lanes lanes, State state = State::Ready);
  /// Runs a path until it splits or stops, or is about to pass `rank`, where another waits.
  void follow(Path path, std::uint32_t rank);
  void leave(Lanes lanes);
  void run_collectives();
  Lanes partners(int lane) const;

  Block* block_;
  const Instruction* code_;
  const Row* constants_;
  int first_thread_;
  Lanes lanes_;
  std::array<Row, 3> thread_index_{};

  std::uint64_t block_index_ = 0;
  std::vector<Row> registers_;
  std::vector<Path> paths_;
  Lanes living_ = 0;
  Lanes at_collective_ = 0;
  PerLane<const Instruction*> reached_{};
  int polls_ = 0;
};

}  // namespace texc::sim
