#pragma once

#include <span>
#include <string_view>

#include "ptx/statement.h"

namespace texc::sim {

/// Turns the statements with one opcode into instructions.
struct Decoder {
  std::string_view opcode;
  void (*decode)(Statement&);
};

/// Fills in the statement's instruction, or refuses it.
void decode(Statement& statement);

// Each file of this folder has a table. A statement with a float type looks in the first one first.
std::span<const Decoder> float_decoders();
std::span<const Decoder> integer_decoders();
std::span<const Decoder> bit_decoders();
std::span<const Decoder> comparison_decoders();
std::span<const Decoder> move_decoders();
std::span<const Decoder> conversion_decoders();
std::span<const Decoder> load_store_decoders();
std::span<const Decoder> atomic_decoders();
std::span<const Decoder> async_copy_decoders();
std::span<const Decoder> synchronisation_decoders();
std::span<const Decoder> collective_decoders();
std::span<const Decoder> load_matrix_decoders();
std::span<const Decoder> mma_decoders();

}  // namespace texc::sim
