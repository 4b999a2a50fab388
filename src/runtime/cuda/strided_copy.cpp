#include "runtime/cuda/strided_copy.h"

#include <algorithm>
#include <utility>

#include "runtime/cuda/builtin_function.h"

namespace texc::runtime::cuda {
namespace {

constexpr std::int64_t block_threads = 256;
/// Enough to fill any device; each thread then takes several words.
constexpr std::int64_t most_blocks = 1 << 16;
constexpr std::int64_t widest_word = 8;

struct Dimension {
  std::int64_t extent;
  std::int64_t from_step;  ///< In bytes.
  std::int64_t to_step;
};

/// A copy in the widest words that its addresses allow.
struct Walk {
  std::int64_t word_bytes;
  std::vector<Dimension> innermost_first;
};

/// Each dimension costs a division, so neighbours are merged where both views allow it.
Walk walk_of(const View& from, const View& to) {
  const auto element = static_cast<std::int64_t>(size_of(from.dtype()));
  std::vector<Dimension> dimensions{{element, 1, 1}};
  for (std::size_t d = from.shape().size(); d-- > 0;) {
    if (from.shape()[d] == 1) continue;
    const Dimension next{from.shape()[d], from.strides()[d] * element, to.strides()[d] * element};
    Dimension& last = dimensions.back();
    if (next.from_step == last.extent * last.from_step &&
        next.to_step == last.extent * last.to_step) {
      last.extent *= next.extent;
    } else {
      dimensions.push_back(next);
    }
  }

  Address low_bits = address_of(from.data()) | address_of(to.data()) | widest_word;
  low_bits |= static_cast<Address>(dimensions.front().extent);
  for (const Dimension& outer : std::span(dimensions).subspan(1)) {
    low_bits |= static_cast<Address>(outer.from_step | outer.to_step);
  }
  const auto word = static_cast<std::int64_t>(low_bits & -low_bits);
  dimensions.front() = {dimensions.front().extent / word, word, word};
  if (dimensions.front().extent == 1) dimensions.erase(dimensions.begin());
  return {word, dimensions};
}

/// Its parameters are the two addresses, the number of words, and each `Dimension`.
std::string ptx_of(std::int64_t word_bytes, std::size_t rank) {
  std::string parameters;
  std::string offsets;
  for (std::size_t d = 0; d < rank; ++d) {
    parameters +=
        fmt::format(",\n  .param .u64 extent{0}, .param .u64 from{0}, .param .u64 to{0}", d);
    offsets += fmt::format(R"(
  ld.param.u64 %extent, [extent{0}];
  div.u64 %outer, %rest, %extent;
  mul.lo.u64 %index, %outer, %extent;
  sub.u64 %index, %rest, %index;
  mov.u64 %rest, %outer;
  ld.param.u64 %step, [from{0}];
  mad.lo.u64 %from, %index, %step, %from;
  ld.param.u64 %step, [to{0}];
  mad.lo.u64 %to, %index, %step, %to;)",
                           d);
  }
  return fmt::format(R"(.version 6.3
.target sm_75
.address_size 64

.visible .entry strided_copy(
  .param .u64 source, .param .u64 target, .param .u64 words{0})
{{
  .reg .pred %done;
  .reg .b32 %thread, %block, %blocks;
  .reg .b64 %i, %stride, %words, %rest, %outer, %extent, %index, %step, %from, %to, %word;

  mov.u32 %thread, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mad.lo.u32 %thread, %block, {3}, %thread;
  cvt.u64.u32 %i, %thread;
  mul.wide.u32 %stride, %blocks, {3};
  ld.param.u64 %words, [words];
next:
  setp.ge.u64 %done, %i, %words;
  @%done bra end;
  ld.param.u64 %from, [source];
  ld.param.u64 %to, [target];
  cvta.to.global.u64 %from, %from;
  cvta.to.global.u64 %to, %to;
  mov.u64 %rest, %i;{1}
  ld.global.u{2} %word, [%from];
  st.global.u{2} [%to], %word;
  add.u64 %i, %i, %stride;
  bra next;
end:
  ret;
}}
)",
                     parameters, offsets, 8 * word_bytes, block_threads);
}

FunctionHandle function_for(const Gpu& gpu, const Walk& walk) {
  using WordAndRank = std::pair<std::int64_t, std::size_t>;
  static auto* const function = new BuiltinFunction<WordAndRank>("strided_copy");
  const std::size_t rank = walk.innermost_first.size();
  return function->on(gpu, {walk.word_bytes, rank}, [&] { return ptx_of(walk.word_bytes, rank); });
}

}  // namespace

void launch_strided_copy(const Queue& queue, const View& from, const View& to) {
  Walk walk = walk_of(from, to);
  Address source = address_of(from.data());
  Address target = address_of(to.data());
  std::int64_t words = 1;
  std::vector<void*> arguments{&source, &target, &words};
  for (Dimension& dimension : walk.innermost_first) {
    words *= dimension.extent;
    arguments.insert(arguments.end(),
                     {&dimension.extent, &dimension.from_step, &dimension.to_step});
  }
  const auto blocks = static_cast<unsigned>(std::min((words - 1) / block_threads + 1, most_blocks));
  driver().launch(function_for(queue.gpu(), walk), blocks, 1, 1, block_threads, 1, 1, 0,
                  queue.stream(), arguments.data(), nullptr);
}

}  // namespace texc::runtime::cuda
