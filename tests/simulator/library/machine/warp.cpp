#include "machine/warp.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "fault.h"
#include "machine/block.h"

namespace texc::sim {
namespace {

/// Enough that 32 lanes finish a contended compare-and-swap loop without giving way.
constexpr int kPollsBeforeYielding = 256;

constexpr std::uint32_t kLastRank = std::numeric_limits<std::uint32_t>::max();

[[noreturn]] void fail_at(const Instruction& instruction, int thread, std::string cause) {
  throw Fault{Result::IllegalInstruction, std::move(cause), thread, instruction.line};
}

}  // namespace

Warp::Warp(Block& block, int first_thread, int threads)
    : block_(&block),
      code_(block.launch.kernel->code.data()),
      constants_(block.launch.kernel->constants.data()),
      first_thread_(first_thread),
      lanes_(kAllLanes >> (kWarpSize - threads)) {
  for (const int lane : Each{lanes_}) {
    const auto position = block.launch.block.position(thread(lane));
    for (int axis = 0; axis < 3; ++axis) thread_index_[axis][lane] = position[axis];
  }
}

void Warp::start(std::uint64_t block_index) {
  block_index_ = block_index;
  living_ = lanes_;
  add(0, lanes_);
}

void Warp::set_fixed_rows() {
  const Launch& launch = block_->launch;
  const auto block_position = launch.grid.position(block_index_);
  for (int axis = 0; axis < 3; ++axis) {
    registers_[ThreadIndex + axis] = thread_index_[axis];
    registers_[BlockSize + axis].fill(launch.block.axes[axis]);
    registers_[BlockIndex + axis].fill(block_position[axis]);
    registers_[GridSize + axis].fill(launch.grid.axes[axis]);
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    registers_[LaneIndex][lane] = lane;
    const Lanes below = only(lane) - 1;
    registers_[OwnLane][lane] = only(lane);
    registers_[LanesBelow][lane] = below;
    registers_[LanesUpTo][lane] = below | only(lane);
    registers_[LanesAbove][lane] = ~(below | only(lane));
    registers_[LanesFrom][lane] = ~below;
  }
  registers_[WarpIndex].fill(first_thread_ / kWarpSize);
  registers_[DynamicSharedBytes].fill(launch.dynamic_shared_bytes);
}

Lanes Warp::predicate(Operand operand) const {
  const Row& row = *read(operand);
  Lanes lanes = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes |= (row[lane] & 1) << lane;
  return operand.negated ? ~lanes : lanes;
}

void Warp::add(std::uint32_t pc, Lanes lanes, State state) {
  if (lanes == 0) return;
  for (Path& path : paths_) {
    if (path.pc == pc && path.state == state) {
      path.lanes |= lanes;
      return;
    }
  }
  paths_.push_back({pc, lanes, state});
}

bool Warp::run(std::vector<std::vector<Row>>& spare) {
  if (finished()) return false;
  if (registers_.empty()) {
    if (spare.empty()) spare.emplace_back(block_->launch.kernel->rows);
    registers_ = std::move(spare.back());
    spare.pop_back();
    set_fixed_rows();
  }

  const auto rank = [&](const Path& path) {
    return path.state == State::Ready ? code_[path.pc].rank : kLastRank;
  };
  const auto earliest = [&] { return std::ranges::min_element(paths_, {}, rank); };
  for (auto next = earliest(); next != paths_.end() && next->state == State::Ready;
       next = earliest()) {
    const Path path = *next;
    paths_.erase(next);
    follow(path, finished() ? kLastRank : rank(*earliest()));
    if (at_collective_ != 0) run_collectives();
  }

  if (finished()) spare.push_back(std::exchange(registers_, {}));
  bool yielded = false;
  for (Path& path : paths_) {
    if (path.state != State::Yielded) continue;
    path.state = State::Ready;
    yielded = true;
  }
  return yielded;
}

void Warp::follow(Path path, std::uint32_t rank) {
  std::uint64_t& executed = block_->counters.instructions;
  const Lanes lanes = path.lanes;
  std::uint32_t pc = path.pc;
  try {
    do {
      const Instruction& instruction = code_[pc];
      const Lanes on = instruction.guarded ? lanes & predicate(instruction.guard) : lanes;
      ++executed;
      if (on == 0) {
        ++pc;
      } else if (instruction.flow == Flow::Next) {
        instruction.execute(*this, instruction, on);
        ++pc;
      } else if (instruction.flow == Flow::Branch && on == lanes && polls_ < kPollsBeforeYielding) {
        block_->check_watchdog();
        pc = instruction.target;
      } else {
        add(pc + 1, lanes & ~on);
        if (instruction.flow == Flow::Branch) {
          block_->check_watchdog();
          const bool yields =
              polls_ >= kPollsBeforeYielding && code_[instruction.target].rank <= instruction.rank;
          if (yields) polls_ = 0;
          add(instruction.target, on, yields ? State::Yielded : State::Ready);
        } else if (instruction.flow == Flow::Exit) {
          leave(on);
        } else if (instruction.flow == Flow::Barrier) {
          add(pc, on, State::AtBarrier);
        } else {
          add(pc, on, State::AtCollective);
          at_collective_ |= on;
          for (const int lane : Each{on}) reached_[lane] = &instruction;
        }
        return;
      }
    } while (code_[pc].rank < rank);
    add(pc, lanes);
  } catch (Fault& fault) {
    fault.line = code_[pc].line;
    throw;
  }
}

void Warp::leave(Lanes lanes) {
  living_ &= ~lanes;
  if (living_ != 0) return;
  for (const PendingCopy& copy : pending_copies)
    block_->memory.finish_copy(copy.address, copy.bytes, thread(copy.lane));
  pending_copies.clear();
}

Lanes Warp::partners(int lane) const { return (*read(reached_[lane]->operands.back()))[lane]; }

void Warp::run_collectives() {
  for (Lanes untried = at_collective_; untried != 0;) {
    const int leader = first(untried);
    const Instruction& instruction = *reached_[leader];
    const Lanes named = partners(leader);
    if (!has(named, leader)) {
      fail_at(instruction, thread(leader),
              fmt::format("the thread is not in its own member mask {:#010x}", named));
    }
    Lanes group = 0;
    for (const int lane : Each{named & at_collective_}) {
      const Instruction& other = *reached_[lane];
      if (partners(lane) == named && other.execute == instruction.execute &&
          other.variant == instruction.variant && other.type == instruction.type)
        group |= only(lane);
    }
    untried &= ~group;
    if (group != (named & living_)) continue;

    try {
      instruction.execute(*this, instruction, group);
    } catch (Fault& fault) {
      fault.line = instruction.line;
      throw;
    }
    at_collective_ &= ~group;
    for (const Path& path : std::exchange(paths_, {})) {
      const Lanes released = path.state == State::AtCollective ? path.lanes & group : 0;
      add(path.pc, path.lanes & ~released, path.state);
      add(path.pc + 1, released);
    }
  }
}

const Instruction* Warp::barrier() const { return finished() ? nullptr : &code_[paths_[0].pc]; }

void Warp::check_not_stuck() const {
  if (at_collective_ == 0) return;
  const int lane = first(at_collective_);
  fail_at(*reached_[lane], thread(lane),
          fmt::format("divergent warp: not all lanes of the member mask {:#010x} come to this "
                      "instruction with that mask",
                      partners(lane)));
}

void Warp::check_all_at(const Instruction& barrier) const {
  if (living_ != lanes_) {
    fail_at(barrier, thread(first(lanes_ & ~living_)),
            "divergent barrier: the thread has exited, while others wait here");
  }
  for (const Path& path : paths_) {
    if (&code_[path.pc] == &barrier) continue;
    fail_at(barrier, thread(first(path.lanes)),
            fmt::format("divergent barrier: the thread waits at line {}, while others wait here",
                        code_[path.pc].line));
  }
}

void Warp::leave_barrier() {
  const std::uint32_t pc = paths_[0].pc;
  if (code_[pc].execute != nullptr) code_[pc].execute(*this, code_[pc], lanes_);
  paths_.assign(1, {pc + 1, lanes_, State::Ready});
}

}  // namespace texc::sim
