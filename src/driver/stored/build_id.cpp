#include "driver/stored/build_id.h"

#include <link.h>

#include <algorithm>
#include <span>

#include "base/diagnostics.h"
#include "base/memory_units.h"
#include "driver/stored/digest.h"

namespace texc::stored {
namespace {

/// A program or a library in this process.
struct Image {
  std::uintptr_t base = 0;
  std::span<const Elf64_Phdr> segments;

  std::string_view bytes(const Elf64_Phdr& segment) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return {reinterpret_cast<const char*>(base + segment.p_vaddr), segment.p_filesz};
  }
};

Image image_of_texc() {
  Image found;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        const Image image{info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
        const std::uintptr_t here = reinterpret_cast<std::uintptr_t>(&image_of_texc) - image.base;
        const bool is_it = std::ranges::any_of(image.segments, [&](const Elf64_Phdr& segment) {
          return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
        });
        if (is_it) *static_cast<Image*>(result) = image;
        return is_it ? 1 : 0;
      },
      &found);
  ensure(!found.segments.empty(), "texc's code is in no loaded file");
  return found;
}

std::string_view build_id_in(std::string_view notes, std::size_t alignment) {
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes.data());
    const std::size_t contents = padded_to(alignment, sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      return notes.substr(contents, note.n_descsz);
    }
    notes.remove_prefix(std::min(notes.size(), padded_to(alignment, contents + note.n_descsz)));
  }
  return {};
}

/// The hash that the linker took of the file. Without one, hashing its code takes some 10 ms.
std::string identify(const Image& image) {
  for (const Elf64_Phdr& segment : image.segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id = build_id_in(image.bytes(segment), segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return std::string(id);
  }
  return std::string(Digest::of([&](const Sink& sink) {
    for (const Elf64_Phdr& segment : image.segments) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0) sink(image.bytes(segment));
    }
  }));
}

}  // namespace

const std::string& build_id() {
  static const std::string id = identify(image_of_texc());
  return id;
}

}  // namespace texc::stored
