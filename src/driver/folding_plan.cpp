#include "driver/folding_plan.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <cstring>
#include <optional>
#include <utility>

#include "codegen/llvm/emit_module.h"
#include "codegen/llvm/jit.h"
#include "ir/integer_ops.h"

namespace texc::driver {
namespace {

/// Makes results side by side, in the order in which they are read: one large block gets huge
/// pages, and prefetching runs on from one layer's weights into the next one's.
class Arena {
 public:
  explicit Arena(std::int64_t bytes) : memory_(UInt8, {bytes + codegen::overhang_bytes}) {
    // `texc build` writes out the last result's overhang, which must not show what the heap held.
    std::memset(memory_.values<std::uint8_t>().data() + bytes, 0, codegen::overhang_bytes);
  }

  /// Its pages are first touched here, so the arena takes up no more than it holds so far.
  Array take(std::int64_t bytes, std::int64_t offset) const {
    std::uint8_t* start = memory_.values<std::uint8_t>().data() + offset;
    std::memset(start, 0, static_cast<std::size_t>(bytes));
    return {View(start, UInt8, {bytes + codegen::overhang_bytes}),
            std::make_shared<const Array>(memory_)};
  }

 private:
  Array memory_;
};

/// The C library keeps freed memory that lies between live blocks, unless it is asked.
void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

std::vector<Array> FoldingPlan::run(std::vector<Array> given, int threads) const {
  std::vector<std::optional<Array>> values(given.begin(), given.end());
  values.resize(bytes.size());
  given.clear();
  const auto room_for = [&](std::size_t buffer) { return ir::round_up(bytes[buffer], cache_line); };

  std::vector<std::size_t> last_use(bytes.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const std::size_t buffer : steps[i].buffers) last_use[buffer] = i;
  }
  std::vector<std::optional<std::int64_t>> offsets(bytes.size());
  std::int64_t end = 0;
  for (const std::size_t buffer : kept) {
    last_use[buffer] = steps.size();
    if (!values[buffer]) offsets[buffer] = std::exchange(end, end + room_for(buffer));
  }
  const Arena arena(end);
  const auto memory_of = [&](std::size_t buffer) {
    std::optional<Array>& value = values[buffer];
    const std::optional<std::int64_t> offset = offsets[buffer];
    const std::int64_t room = room_for(buffer);
    if (!value) value = offset ? arena.take(room, *offset) : Arena(room).take(room, 0);
    return *value;
  };

  std::vector<runtime::Code> kernels;
  for (const std::string& object : objects)
    kernels.emplace_back(codegen::load_object({object})).threads = threads;
  const std::vector<std::int64_t> unused_sizes(size_count);
  constexpr std::int64_t bytes_between_trims = 4 << 20;
  std::int64_t dropped_bytes = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::vector<void*> buffers;
    for (const std::size_t buffer : steps[i].buffers) buffers.push_back(memory_of(buffer).data());
    kernels[steps[i].object].run(buffers.data(), unused_sizes.data());
    for (const std::size_t buffer : steps[i].buffers) {
      if (last_use[buffer] != i) continue;
      values[buffer].reset();
      dropped_bytes += bytes[buffer];
    }
    if (dropped_bytes < bytes_between_trims) continue;
    return_freed_memory();
    dropped_bytes = 0;
  }

  std::vector<Array> constants;
  constants.reserve(kept.size());
  for (const std::size_t buffer : kept) constants.push_back(memory_of(buffer));
  return constants;
}

}  // namespace texc::driver
