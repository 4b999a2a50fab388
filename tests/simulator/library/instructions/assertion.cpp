#include "instructions/assertion.h"

#include <cstring>

#include "fault.h"
#include "instructions/addressing.h"

namespace texc::sim {

void fail_assertion(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Memory& memory = warp.block().memory;
  const int lane = first(lanes);
  Request request = request_at(warp, instruction, lanes, instruction.operands[0], 8);
  std::uint64_t& address = request.addresses[lane];
  std::memcpy(&address, memory.reach(request, lane), sizeof address);

  // The driver reads the text once the thread has stopped, so it must be in global memory.
  request.space = Space::Global;
  request.bytes = 1;
  std::string condition;
  for (; *memory.reach(request, lane) != std::byte{0}; ++address)
    condition += static_cast<char>(*memory.reach(request, lane));
  fail_in_thread(warp.thread(lane), Result::Assert, "Assertion `{}` failed.", condition);
}

}  // namespace texc::sim
