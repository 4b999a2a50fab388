#pragma once

// The section .note.gnu.property says which protections of branches and return addresses an object
// file's code is fit for. A linker turns one on only if every object of the program is.

#include <cstdint>
#include <string>
#include <string_view>

namespace texc::standalone {

inline constexpr std::string_view gnu_property_section = ".note.gnu.property";

/// The bits, such as IBT and SHSTK or BTI and PAC, in such a section for the ELF `machine`.
std::uint32_t protections_in(std::string_view section, unsigned machine);
/// A section that has just those.
std::string section_for_protections(std::uint32_t protections, unsigned machine);

}  // namespace texc::standalone
