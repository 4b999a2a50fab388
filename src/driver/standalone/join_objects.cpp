#include "driver/standalone/join_objects.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "base/diagnostics.h"
#include "base/memory_units.h"
#include "driver/standalone/gnu_properties.h"

namespace texc::standalone {
namespace {

template <typename T>
std::vector<T> table_in(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
  return items;
}

template <typename T>
std::string bytes_of(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

/// Pads `bytes` to a multiple of `alignment`, and returns its new length.
std::size_t align(std::string& bytes, std::size_t alignment) {
  if (alignment > 1) bytes.resize(padded_to(alignment, bytes.size()));
  return bytes.size();
}

struct Input {
  std::string_view bytes;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;

  explicit Input(std::string_view file)
      : bytes(file),
        header(table_in<Elf64_Ehdr>(file.substr(0, sizeof header)).at(0)),
        sections(table_in<Elf64_Shdr>(
            file.substr(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))) {}

  std::string_view contents(const Elf64_Shdr& section) const {
    return bytes.substr(section.sh_offset, section.sh_size);
  }
  std::string_view name(std::size_t strings, std::size_t offset) const {
    return &contents(sections.at(strings)).at(offset);
  }
  std::uint32_t protections() const {
    for (const Elf64_Shdr& section : sections) {
      if (name(header.e_shstrndx, section.sh_name) == gnu_property_section)
        return protections_in(contents(section), header.e_machine);
    }
    return 0;
  }
};

struct Section {
  std::string name;
  Elf64_Shdr header{};
  std::string bytes = {};
  std::vector<Elf64_Rela> relocations = {};  ///< Their symbols are positions in `Joiner::symbols_`.
};

struct Symbol {
  std::string name;
  Elf64_Sym entry{};
  bool is_used = false;

  bool is_defined() const { return entry.st_shndx != SHN_UNDEF; }
  unsigned binding() const { return ELF64_ST_BIND(entry.st_info); }
  void bind(unsigned how) { entry.st_info = ELF64_ST_INFO(how, ELF64_ST_TYPE(entry.st_info)); }
};

/// ".text" for ".text.hot.f". The names of other kinds of section may hold a priority.
std::string_view family_of(std::string_view name, const Elf64_Shdr& section) {
  const bool is_plain = section.sh_type == SHT_PROGBITS || section.sh_type == SHT_NOBITS;
  return is_plain ? name.substr(0, name.find('.', 1)) : name;
}

class Joiner {
 public:
  void add(const Input& input) {
    header_ = input.header;
    protections_ &= input.protections();
    places_.clear();
    for (const Elf64_Shdr& section : input.sections) places_.push_back(append(input, section));
    const auto table = std::ranges::find(input.sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    std::vector<std::size_t> positions;
    for (const Elf64_Sym& entry : table_in<Elf64_Sym>(input.contents(*table))) {
      positions.push_back(add_symbol(input.name(table->sh_link, entry.st_name), entry));
    }
    for (const Elf64_Shdr& section : input.sections) {
      ensure(section.sh_type != SHT_REL, "a relocation has no addend");
      if (section.sh_type != SHT_RELA || !places_[section.sh_info]) continue;
      const auto [index, offset] = *places_[section.sh_info];
      for (Elf64_Rela relocation : table_in<Elf64_Rela>(input.contents(section))) {
        const std::size_t symbol = positions.at(ELF64_R_SYM(relocation.r_info));
        symbols_[symbol].is_used = true;
        relocation.r_offset += offset;
        relocation.r_info = ELF64_R_INFO(symbol, ELF64_R_TYPE(relocation.r_info));
        sections_[index].relocations.push_back(relocation);
      }
    }
  }

  std::string finish(const Exports& exports) {
    for (const auto& [name, position] : globals_) {
      if (symbols_[position].is_defined()) symbols_[position].bind(STB_LOCAL);
    }
    for (Symbol& symbol : symbols_) {
      // The runtime's mangled names are larger than its code.
      if (symbol.is_defined() && symbol.name.starts_with("_Z")) symbol.name.clear();
    }
    for (const auto& [name, outside] : exports) {
      Symbol& symbol = symbols_[globals_.at(name)];
      symbol.name = outside.name;
      symbol.bind(outside.is_weak ? STB_WEAK : STB_GLOBAL);
      symbol.entry.st_other = STV_DEFAULT;
    }
    sections_.push_back({".note.GNU-stack", {.sh_type = SHT_PROGBITS}});  // It need not run code.
    if (protections_ != 0) {
      sections_.push_back({std::string(gnu_property_section),
                           {.sh_type = SHT_NOTE, .sh_flags = SHF_ALLOC, .sh_addralign = 8},
                           section_for_protections(protections_, header_.e_machine)});
    }
    add_tables();
    return file();
  }

 private:
  struct Place {
    std::size_t section;
    std::uint64_t offset;
  };

  /// Keeps what a running program needs. Nothing is merged, and no longer in a group.
  std::optional<Place> append(const Input& input, const Elf64_Shdr& from) {
    if ((from.sh_flags & SHF_ALLOC) == 0 || from.sh_type == SHT_NOTE) return std::nullopt;
    const std::string name(family_of(input.name(input.header.e_shstrndx, from.sh_name), from));
    const std::size_t index =
        std::ranges::find(sections_, name, &Section::name) - sections_.begin();
    if (index == sections_.size()) sections_.push_back({name, {.sh_type = from.sh_type}});

    Section& to = sections_[index];
    to.header.sh_flags |= from.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR | SHF_TLS);
    to.header.sh_addralign = std::max(to.header.sh_addralign, from.sh_addralign);
    // Padding would end the list of frames.
    const std::size_t offset = align(to.bytes, name == ".eh_frame" ? 1 : from.sh_addralign);
    if (from.sh_type != SHT_NOBITS) to.bytes += input.contents(from);
    to.bytes.resize(offset + from.sh_size);
    return Place{index, offset};
  }

  std::size_t add_symbol(std::string_view name, Elf64_Sym entry) {
    Symbol symbol{std::string(name), entry};
    if (symbol.is_defined()) {
      if (entry.st_shndx >= SHN_LORESERVE || !places_[entry.st_shndx]) return 0;
      symbol.entry.st_shndx = places_[entry.st_shndx]->section;
      symbol.entry.st_value += places_[entry.st_shndx]->offset;
      // A section's symbol now stands for a place within one.
      if (ELF64_ST_TYPE(entry.st_info) == STT_SECTION) symbol.entry.st_info = STT_NOTYPE;
    } else if (name.empty()) {
      return 0;
    }
    if (symbol.binding() != STB_LOCAL) {
      const auto [known, is_new] = globals_.emplace(name, symbols_.size());
      if (!is_new) return resolve(known->second, symbol);
    }
    symbols_.push_back(std::move(symbol));
    return symbols_.size() - 1;
  }

  std::size_t resolve(std::size_t position, const Symbol& again) {
    Symbol& known = symbols_[position];
    ensure(!known.is_defined() || !again.is_defined(), "two objects define " + known.name);
    if (again.is_defined()) known.entry = again.entry;
    return position;
  }

  /// The symbols, the local ones first, and the relocations.
  void add_tables() {
    std::vector<Elf64_Sym> entries(1);
    std::vector<std::size_t> positions(symbols_.size());
    std::size_t locals = 0;
    for (const bool wants_local : {true, false}) {
      for (std::size_t i = 1; i < symbols_.size(); ++i) {
        const Symbol& symbol = symbols_[i];
        const bool is_needed = symbol.is_used || (symbol.is_defined() && !symbol.name.empty());
        if (!is_needed || (symbol.binding() == STB_LOCAL) != wants_local) continue;
        positions[i] = entries.size();
        entries.push_back(symbol.entry);
        entries.back().st_name = add_name(symbol.name);
      }
      if (wants_local) locals = entries.size();
    }

    const auto add_table = [&](std::string name, Elf64_Word type, Elf64_Word link, Elf64_Word info,
                               const auto& items) {
      sections_.push_back({std::move(name),
                           {.sh_type = type,
                            .sh_link = link,
                            .sh_info = info,
                            .sh_addralign = 8,
                            .sh_entsize = sizeof items[0]},
                           bytes_of(items)});
    };
    const std::size_t symbol_table = sections_.size();
    add_table(".symtab", SHT_SYMTAB, name_table, locals, entries);
    for (std::size_t i = 0; i < symbol_table; ++i) {
      std::vector<Elf64_Rela>& relocations = sections_[i].relocations;
      if (relocations.empty()) continue;
      for (Elf64_Rela& each : relocations) {
        each.r_info = ELF64_R_INFO(positions[ELF64_R_SYM(each.r_info)], ELF64_R_TYPE(each.r_info));
      }
      add_table(".rela" + sections_[i].name, SHT_RELA, symbol_table, i, relocations);
    }
  }

  Elf64_Word add_name(const std::string& name) {
    if (name.empty()) return 0;
    std::string& names = sections_[name_table].bytes;
    names.append(name.c_str(), name.size() + 1);
    return names.size() - name.size() - 1;
  }

  std::string file() {
    for (Section& section : sections_) section.header.sh_name = add_name(section.name);
    std::string bytes(sizeof header_, '\0');
    std::vector<Elf64_Shdr> headers(1);
    for (std::size_t i = 1; i < sections_.size(); ++i) {
      Elf64_Shdr& header = headers.emplace_back(sections_[i].header);
      header.sh_offset = align(bytes, header.sh_addralign);
      header.sh_size = sections_[i].bytes.size();
      if (header.sh_type != SHT_NOBITS) bytes += std::exchange(sections_[i].bytes, {});
    }
    header_.e_ident[EI_OSABI] = ELFOSABI_NONE;
    header_.e_shoff = align(bytes, 8);
    header_.e_shnum = headers.size();
    header_.e_shstrndx = name_table;
    std::memcpy(bytes.data(), &header_, sizeof header_);
    return std::move(bytes) + bytes_of(headers);
  }

  /// The section with the names of both sections and symbols.
  static constexpr Elf64_Word name_table = 1;

  Elf64_Ehdr header_{};
  std::uint32_t protections_ = ~0U;  ///< Those that all inputs have.
  std::deque<Section> sections_{{""}, {".strtab", {.sh_type = SHT_STRTAB}, std::string(1, '\0')}};
  std::vector<Symbol> symbols_{{""}};
  std::map<std::string, std::size_t> globals_;
  std::vector<std::optional<Place>> places_;  ///< Of the present input's sections.
};

}  // namespace

std::string join_objects(const std::vector<std::string_view>& objects, const Exports& exports) {
  Joiner joiner;
  for (const std::string_view object : objects) joiner.add(Input(object));
  return joiner.finish(exports);
}

}  // namespace texc::standalone
