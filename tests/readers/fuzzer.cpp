// libFuzzer's way into the readers: texc_fuzz_readers --reader=NAME [--samples=FOLDER] [ITS FLAGS].
// With a folder, it only writes the reader's samples there.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "readers/readers.h"
#include "support/files.h"

namespace {

using texc::test::Reader;

const Reader* reader = nullptr;

std::string_view flag(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::span<char*> arguments(*words, *count);
  reader = std::ranges::find(texc::test::readers, flag(arguments, "--reader="), &Reader::name);
  if (reader == texc::test::readers.end()) {
    fmt::print(stderr, "--reader must name one of those in readers.cpp\n");
    std::exit(2);
  }
  const std::string_view folder = flag(arguments, "--samples=");
  if (folder.empty()) return 0;
  int number = 0;
  for (const std::string& sample : reader->samples()) {
    texc::test::write_file(fmt::format("{}/sample-{}", folder, number++), sample);
  }
  std::exit(0);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  accepts(*reader, {data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return reader->mutate({data, size}, random).copy(data, max_size);
}
}
// NOLINTEND(readability-identifier-naming)
