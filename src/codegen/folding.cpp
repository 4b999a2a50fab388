#include "codegen/folding.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "codegen/llvm/emit_module.h"
#include "ir/integer_ops.h"
#include "ir/walk.h"
#include "schedule/folding_limit.h"

namespace texc::codegen {

using namespace ir;
using schedule::fixed_bytes;
using schedule::layer_of;

namespace {

using BufferSet = std::unordered_set<const Buffer*>;

bool uses_sizes(const Function& layer) {
  std::vector<Expr> used = expressions_in(layer.body);
  for (const Expr& load : collect(used, Op::Load)) {
    const std::vector<Expr>& shape = buffer_of(load)->shape;
    used.insert(used.end(), shape.begin(), shape.end());
  }
  return std::ranges::any_of(collect(used, Op::Var), [&](const Expr& e) {
    return position(layer.parameters.sizes, e) >= 0;
  });
}

/// Finds the buffers whose contents are known when the kernel is built.
class KnownBuffers {
 public:
  explicit KnownBuffers(const schedule::Layers& program) : program_(program) {
    // A scatter's results are written twice, so they may turn out to vary after all.
    for (bool is_settled = false; !is_settled;) {
      known_.clear();
      for (const BufferPtr& constant : program.entry.parameters.constants)
        known_.insert(constant.get());
      for_each_statement(program.entry.body, [&](const Statement& statement) {
        if (const auto* call = statement.as<CallHost>(); call != nullptr && layer_of(*call))
          follow(*call);
      });
      is_settled = std::ranges::none_of(varying_, [&](auto* b) { return known_.contains(b); });
    }
  }

  bool contains(const BufferPtr& buffer) const { return known_.contains(buffer.get()); }

 private:
  void follow(const CallHost& call) {
    const Function& layer = program_.functions[layer_of(call).value()];
    const std::span<const BufferPtr> buffers(call.buffers);
    const auto inputs = buffers.first(layer.parameters.inputs.size());
    const auto outputs = buffers.subspan(inputs.size());
    const auto is_open = [&](const BufferPtr& output) {
      return output->kind == Buffer::Kind::Scratch && !varying_.contains(output.get());
    };
    const bool folds = std::ranges::all_of(inputs, [&](const auto& b) { return contains(b); }) &&
                       std::ranges::all_of(outputs, is_open) && !uses_sizes(layer) &&
                       schedule::is_worth_folding(bytes_of(outputs), bytes_of(inputs));
    for (const BufferPtr& output : outputs) (folds ? known_ : varying_).insert(output.get());
  }

  static double bytes_of(std::span<const BufferPtr> buffers) {
    double bytes = 0;
    for (const BufferPtr& buffer : buffers) bytes += fixed_bytes(*buffer).value();
    return bytes;
  }

  const schedule::Layers& program_;
  BufferSet known_;
  BufferSet varying_;
};

/// Moves the calls that use nothing but known buffers from `block` to `calls`.
void take_calls(Block& block, const KnownBuffers& known, std::vector<CallHost>& calls) {
  Block rest;
  for (Statement& statement : block) {
    for_each_block(statement, [&](Block& inner) { take_calls(inner, known, calls); });
    const auto is_known = [&](const BufferPtr& buffer) { return known.contains(buffer); };
    const auto* call = statement.as<CallHost>();
    const auto* allocate = statement.as<Allocate>();
    const auto* free = statement.as<Free>();
    if (call != nullptr && layer_of(*call) && std::ranges::all_of(call->buffers, is_known)) {
      calls.push_back(*call);
    } else if ((allocate == nullptr || !is_known(allocate->buffer)) &&
               (free == nullptr || !is_known(free->buffer))) {
      rest.push_back(std::move(statement));
    }
  }
  block = std::move(rest);
}

std::int64_t room_for(const Buffer& result) {
  return round_up(static_cast<std::int64_t>(fixed_bytes(result).value()), cache_line);
}

/// Makes results side by side, in the order in which they are read: one large block gets huge
/// pages, and prefetching runs on from one layer's weights into the next one's.
class Arena {
 public:
  explicit Arena(std::int64_t bytes) : memory_(UInt8, {bytes + overhang_bytes}) {
    // The last result's overhang is stored with it, and must not show what the heap held.
    std::memset(memory_.values<std::uint8_t>().data() + bytes, 0, overhang_bytes);
  }

  /// Its pages are first touched here, so the arena takes up no more than it holds so far.
  Array take(const Buffer& result, std::int64_t offset) const {
    std::uint8_t* start = memory_.values<std::uint8_t>().data() + offset;
    std::memset(start, 0, static_cast<std::size_t>(room_for(result)));
    return {View(start, UInt8, {room_for(result) + overhang_bytes}),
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

Folding::Folding(schedule::Layers& program)
    : given_(program.entry.parameters.constants),
      size_count_(program.entry.parameters.sizes.size()) {
  const KnownBuffers known(program);
  take_calls(program.entry.body, known, calls_);
  BufferSet listed;
  for_each_statement(program.entry.body, [&](const Statement& statement) {
    const auto* call = statement.as<CallHost>();
    if (call == nullptr) return;
    for (const BufferPtr& buffer : call->buffers) {
      if (known.contains(buffer) && listed.insert(buffer.get()).second) kept_.push_back(buffer);
    }
  });
  program.entry.parameters.constants = kept_;
}

std::vector<Array> Folding::run(
    std::vector<Array> given,
    const std::function<const runtime::Code&(std::size_t layer)>& code) const {
  std::unordered_map<const Buffer*, Array> values;
  for (std::size_t i = 0; i < given_.size(); ++i) values.emplace(given_[i].get(), given[i]);
  given.clear();

  std::unordered_map<const Buffer*, std::size_t> last_use;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    for (const BufferPtr& buffer : calls_[i].buffers) last_use[buffer.get()] = i;
  }
  std::unordered_map<const Buffer*, std::int64_t> offsets;
  std::int64_t end = 0;
  for (const BufferPtr& buffer : kept_) {
    last_use[buffer.get()] = calls_.size();
    if (!values.contains(buffer.get()))
      offsets[buffer.get()] = std::exchange(end, end + room_for(*buffer));
  }

  const Arena arena(end);
  const auto room = [&](const Buffer& result) {
    const auto offset = offsets.find(&result);
    return offset != offsets.end() ? arena.take(result, offset->second)
                                   : Arena(room_for(result)).take(result, 0);
  };
  const std::vector<std::int64_t> unused_sizes(size_count_);
  constexpr double trimmed_bytes = 4 << 20;
  double dropped_bytes = 0;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    std::vector<void*> buffers;
    for (const BufferPtr& buffer : calls_[i].buffers) {
      if (!values.contains(buffer.get())) values.emplace(buffer.get(), room(*buffer));
      buffers.push_back(values.at(buffer.get()).data());
    }
    code(layer_of(calls_[i]).value()).run(buffers.data(), unused_sizes.data());
    for (const BufferPtr& buffer : calls_[i].buffers) {
      if (last_use.at(buffer.get()) != i) continue;
      values.erase(buffer.get());
      dropped_bytes += fixed_bytes(*buffer).value();
    }
    if (dropped_bytes < trimmed_bytes) continue;
    return_freed_memory();
    dropped_bytes = 0;
  }

  std::vector<Array> kept;
  kept.reserve(kept_.size());
  for (const BufferPtr& buffer : kept_) kept.push_back(values.at(buffer.get()));
  return kept;
}

}  // namespace texc::codegen
