#pragma once

// The readers of users' files, in the form that a fuzzer needs.

#include <array>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace texc::test {

struct Reader {
  std::string_view name;
  /// Reads the bytes and lowers the program in them. Anything thrown but an `Error` is a fault.
  void (*read)(std::string_view bytes);
  /// Valid inputs, made from the project's own programs.
  std::vector<std::string> (*samples)();
  /// A change that respects the format's structure, and so gets further than a change of bytes.
  std::string (*mutate)(std::string_view bytes, std::mt19937& random);
};

extern const std::array<Reader, 7> readers;

/// Whether the reader takes the bytes, or refuses them with an `Error`.
bool accepts(const Reader& reader, std::string_view bytes);

}  // namespace texc::test
