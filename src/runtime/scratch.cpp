#include "runtime/scratch.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/memory_units.h"

namespace texc::runtime {

// The C library aborts if it lacks the memory to note a `thread_local`'s destructor. A key's needs
// none.
Scratch& Scratch::of_this_thread() {
  alignas(Scratch) thread_local std::array<std::byte, sizeof(Scratch)> place;
  thread_local Scratch* scratch = nullptr;
  if (scratch != nullptr) return *scratch;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) { std::destroy_at(std::exchange(scratch, nullptr)); });
    return made;
  }();
  scratch = new (place.data()) Scratch;
  pthread_setspecific(key, scratch);
  return *scratch;
}

Scratch::~Scratch() {
  for (const Span& chunk : chunks_) std::free(chunk.begin);
}

std::byte* Scratch::find_gap(const Span& chunk, std::size_t bytes) const {
  std::byte* gap = chunk.begin;
  for (auto used = std::ranges::lower_bound(in_use_, gap, {}, &Span::begin);
       used != in_use_.end() && used->begin < chunk.end; ++used) {
    if (static_cast<std::size_t>(used->begin - gap) >= bytes) return gap;
    gap = used->end;
  }
  return static_cast<std::size_t>(chunk.end - gap) >= bytes ? gap : nullptr;
}

void Scratch::keep_at_most(std::size_t bytes) {
  std::erase_if(chunks_, [&](const Span& chunk) {
    const auto size = static_cast<std::size_t>(chunk.end - chunk.begin);
    if (find_gap(chunk, size) == nullptr) return false;
    if (size <= bytes) {
      bytes -= size;
      return false;
    }
    // The C library may hold on to what is freed, so the pages are dropped first.
    madvise(chunk.begin, size, MADV_DONTNEED);
    std::free(chunk.begin);
    reserved_ -= size;
    return true;
  });
}

std::byte* Scratch::add_chunk(std::size_t bytes) {
  keep_at_most(0);  // Chunks that stand empty have proved too small.
  // Within one huge page, a packed operand spreads evenly over the sets of the L2 cache.
  const std::size_t size = padded_to(huge_page, bytes);
  auto* memory = static_cast<std::byte*>(std::aligned_alloc(huge_page, size));
  if (memory == nullptr) return nullptr;
  madvise(memory, size, MADV_HUGEPAGE);
  chunks_.push_back({memory, memory + size});
  reserved_ += size;
  return memory;
}

void* Scratch::allocate(std::size_t bytes) {
  bytes = padded_to(cache_line, std::max<std::size_t>(bytes, 1));
  if (const std::optional<HostMemory> from_host = HostMemory::allocate(bytes)) {
    host_blocks_.push_back({*from_host, ++allocations_});
    return from_host->address;
  }
  std::byte* memory = nullptr;
  for (auto chunk = chunks_.begin(); memory == nullptr && chunk != chunks_.end(); ++chunk) {
    memory = find_gap(*chunk, bytes);
  }
  if (memory == nullptr) memory = add_chunk(bytes);
  if (memory == nullptr) return nullptr;
  in_use_.insert(std::ranges::lower_bound(in_use_, memory, {}, &Span::begin),
                 {memory, memory + bytes, ++allocations_});
  return memory;
}

template <typename Predicate>
bool Scratch::free_host_blocks(Predicate is_unused) {
  return std::erase_if(host_blocks_, [&](const HostBlock& block) {
           if (!is_unused(block)) return false;
           block.memory.release();
           return true;
         }) > 0;
}

void Scratch::release(void* memory) {
  if (free_host_blocks([&](const HostBlock& block) { return block.memory.address == memory; }))
    return;
  in_use_.erase(
      std::ranges::lower_bound(in_use_, static_cast<std::byte*>(memory), {}, &Span::begin));
}

void Scratch::release_since(std::uint64_t mark) {
  free_host_blocks([&](const HostBlock& block) { return block.number > mark; });
  std::erase_if(in_use_, [&](const Span& used) { return used.number > mark; });
}

}  // namespace texc::runtime
