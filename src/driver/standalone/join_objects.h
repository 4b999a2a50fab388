#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace texc::standalone {

/// How a symbol is seen from outside.
struct Export {
  std::string name;
  bool is_weak = false;
};
using Exports = std::map<std::string, Export, std::less<>>;

/// One ELF object file made of several, as by `ld -r`. All symbols but `exports` become local, so
/// that no two results clash. The objects must be texc's own: they are not checked.
std::string join_objects(const std::vector<std::string_view>& objects, const Exports& exports);

}  // namespace texc::standalone
