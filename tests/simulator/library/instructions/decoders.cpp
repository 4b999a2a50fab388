#include "instructions/decoders.h"

#include <initializer_list>
#include <unordered_map>

namespace texc::sim {
namespace {

using Index = std::unordered_map<std::string_view, void (*)(Statement&)>;

/// The index is never freed, as a program may load modules while it exits.
const Index& index_of(std::initializer_list<std::span<const Decoder>> tables) {
  auto* index = new Index;
  for (const std::span<const Decoder> table : tables)
    for (const Decoder& decoder : table) index->emplace(decoder.opcode, decoder.decode);
  return *index;
}

}  // namespace

void decode(Statement& statement) {
  static const Index& floats = index_of({float_decoders()});
  static const Index& others = index_of(
      {integer_decoders(), bit_decoders(), comparison_decoders(), move_decoders(),
       conversion_decoders(), load_store_decoders(), atomic_decoders(), async_copy_decoders(),
       synchronisation_decoders(), collective_decoders(), load_matrix_decoders(), mma_decoders()});
  const Index& index =
      statement.ends_in_float() && floats.contains(statement.opcode()) ? floats : others;
  const auto decoder = index.find(statement.opcode());
  statement.require(decoder != index.end());
  decoder->second(statement);
  statement.finish();
}

}  // namespace texc::sim
