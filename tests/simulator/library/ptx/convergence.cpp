#include "ptx/convergence.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace texc::sim {
namespace {

/// Bourdoncle's weak topological order of the basic blocks, built from last to first.
class Ranker {
 public:
  explicit Ranker(std::vector<Instruction>& code)
      : code_(code),
        is_target_(code.size()),
        number_(code.size()),
        next_rank_(static_cast<std::uint32_t>(code.size())) {
    for (const Instruction& instruction : code)
      if (instruction.flow == Flow::Branch) is_target_[instruction.target] = true;
  }

  /// Ranks what the block at `start` leads to. Returns the least number that it reaches among the
  /// blocks that are still being visited.
  std::uint32_t visit(std::uint32_t start) {
    stack_.push_back(start);
    std::uint32_t head = number_[start] = ++visited_;
    bool in_loop = false;
    for (const std::uint32_t next : successors(start)) {
      const std::uint32_t least = number_[next] == 0 ? visit(next) : number_[next];
      in_loop |= least <= head;
      head = std::min(head, least);
    }
    if (head != number_[start]) return head;

    // This block heads a loop, or is in none. Without it, the rest of the loop is ranked afresh.
    number_[start] = kDone;
    for (; stack_.back() != start; stack_.pop_back()) number_[stack_.back()] = 0;
    stack_.pop_back();
    if (in_loop) {
      for (const std::uint32_t next : successors(start))
        if (number_[next] == 0) visit(next);
    }
    for (std::uint32_t pc = last_of(start) + 1; pc > start; --pc) code_[pc - 1].rank = --next_rank_;
    return kDone;
  }

 private:
  static constexpr std::uint32_t kDone = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t last_of(std::uint32_t pc) const {
    while (code_[pc].flow != Flow::Branch && code_[pc].flow != Flow::Exit && !is_target_[pc + 1])
      ++pc;
    return pc;
  }

  std::vector<std::uint32_t> successors(std::uint32_t start) const {
    const std::uint32_t pc = last_of(start);
    const Instruction& last = code_[pc];
    std::vector<std::uint32_t> next;
    if (last.flow == Flow::Branch) next.push_back(last.target);
    if (last.guarded || (last.flow != Flow::Branch && last.flow != Flow::Exit))
      next.push_back(pc + 1);
    return next;
  }

  std::vector<Instruction>& code_;
  std::vector<bool> is_target_;
  std::vector<std::uint32_t> number_;
  std::vector<std::uint32_t> stack_;
  std::uint32_t visited_ = 0;
  std::uint32_t next_rank_;
};

}  // namespace

void rank_for_convergence(std::vector<Instruction>& code) { Ranker(code).visit(0); }

}  // namespace texc::sim
