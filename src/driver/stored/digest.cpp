#include "driver/stored/digest.h"

#include <fmt/core.h>
#include <llvm-c/blake3.h>

#include <cstdint>

namespace texc::stored {

Digest Digest::of(const std::function<void(const Sink&)>& write) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  write([&](std::string_view piece) {
    llvm_blake3_hasher_update(&hasher, piece.data(), piece.size());
  });
  Digest digest{};
  llvm_blake3_hasher_finalize(&hasher, reinterpret_cast<std::uint8_t*>(digest.bytes.data()),
                              digest.bytes.size());
  return digest;
}

Digest Digest::of(std::initializer_list<std::string_view> pieces) {
  return of([&](const Sink& sink) {
    for (const std::string_view piece : pieces) sink(piece);
  });
}

std::string Digest::hex() const {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace texc::stored
