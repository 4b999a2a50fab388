#include "driver/standalone/gnu_properties.h"

#include <elf.h>

#include <array>
#include <cstddef>

#include "base/memory_units.h"

namespace texc::standalone {
namespace {

/// A note with one property. Properties and notes are padded to 8 bytes.
struct Note {
  Elf64_Nhdr header{.n_namesz = 4, .n_descsz = 16, .n_type = NT_GNU_PROPERTY_TYPE_0};
  std::array<char, 4> owner{"GNU"};
  std::uint32_t type = 0;
  std::uint32_t bytes = 4;
  std::uint32_t bits = 0;
  std::uint32_t padding = 0;
};

std::uint32_t type_for(unsigned machine) {
  // GNU_PROPERTY_AARCH64_FEATURE_1_AND, which the headers of glibc 2.28 lack.
  constexpr Elf64_Word for_aarch64 = 0xc0000000;
  return machine == EM_X86_64 ? GNU_PROPERTY_X86_FEATURE_1_AND : for_aarch64;
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
  return word;
}

}  // namespace

std::uint32_t protections_in(std::string_view section, unsigned machine) {
  constexpr std::size_t note_head = offsetof(Note, type);
  constexpr std::size_t property_head = 8;  // Its type and its length.
  while (!section.empty()) {
    const std::size_t end = note_head + word_at(section, offsetof(Elf64_Nhdr, n_descsz));
    for (std::size_t at = note_head; at < end;) {
      if (word_at(section, at) == type_for(machine)) return word_at(section, at + property_head);
      at += property_head + padded_to(8, word_at(section, at + 4));
    }
    section = section.substr(end);
  }
  return 0;
}

std::string section_for_protections(std::uint32_t protections, unsigned machine) {
  const Note note{.type = type_for(machine), .bits = protections};
  return {reinterpret_cast<const char*>(&note), sizeof note};
}

}  // namespace texc::standalone
