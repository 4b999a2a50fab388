#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "machine/kernel.h"
#include "ptx/declarations.h"
#include "ptx/statement.h"

namespace texc::sim {

/// The names that a kernel's code can use. It gives each a place in the kernel's registers or
/// memory, and takes the place back when the name's scope closes.
class Scopes {
 public:
  Scopes(Kernel& kernel, const Declarations& declarations)
      : kernel_(kernel), declarations_(declarations) {}

  /// The scope of a function hides those of its callers.
  void open(bool is_function);
  void close();

  /// With a count, declares `name0`, `name1` and so on.
  void declare_register(std::string_view name, Type type, std::optional<std::uint32_t> count);
  /// A parameter of a call counts as local memory.
  void declare(const Variable& variable);
  void declare_kernel_parameter(const Variable& variable);
  void bind(std::string_view name, const Value& value) { scopes_.back().values[name] = value; }

  Value find(std::string_view name);

 private:
  struct Family {
    Value first;
    std::uint32_t count;
  };

  struct Scope {
    bool is_function;
    std::uint32_t rows_before;
    std::uint32_t local_bytes_before;
    std::unordered_map<std::string_view, Value> values;
    std::unordered_map<std::string_view, Family> families;
  };

  Value place_shared(const Variable& variable);

  Kernel& kernel_;
  const Declarations& declarations_;
  std::vector<Scope> scopes_;
  std::uint32_t rows_ = FirstFreeRow;
  std::uint32_t local_bytes_ = 0;
  /// By where the name stands in the text, as a function may be inlined many times.
  std::map<const char*, Value> shared_;
};

}  // namespace texc::sim
