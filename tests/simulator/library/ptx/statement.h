#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "machine/kernel.h"
#include "ptx/tokens.h"

namespace texc::sim {

/// A register, a number, or a variable's address, which is a number with a space.
struct Value {
  std::optional<Operand> in_register;
  int register_bits = 0;  ///< As declared; 0 for `_`, which takes anything.
  Number number;
  std::optional<Space> space;
};

/// What stands between two commas: a value, `{a, b}`, `a|b` or `[a + offset]`.
struct Argument {
  std::vector<Value> values;
  bool is_address = false;
  std::int64_t offset = 0;
};

/// A kernel's constants, each stored once.
class ConstantPool {
 public:
  explicit ConstantPool(std::vector<Row>& rows) : rows_(rows) {}
  Operand operand(std::uint64_t bits, bool wide);

 private:
  std::vector<Row>& rows_;
  std::unordered_map<std::uint64_t, std::uint32_t> places_;
};

/// An instruction as written, for a decoder to take apart and so fill in `instruction`. A modifier
/// or an argument that is left over makes the instruction unknown.
class Statement {
 public:
  Statement(std::string_view text, std::vector<Argument> arguments, int architecture,
            ConstantPool& constants);

  Instruction instruction;

  std::string_view opcode() const { return opcode_; }
  int architecture() const { return architecture_; }
  bool ends_in_float() const;
  [[noreturn]] void unknown() const;
  void require(bool condition) const {
    if (!condition) unknown();
  }
  void require_architecture(int least) const;
  /// Checks that everything has been taken.
  void finish() const;

  // Modifiers.

  bool take(std::string_view modifier);
  /// The position in `choices` of the first modifier that is among them.
  std::optional<int> take_any(std::initializer_list<std::string_view> choices);
  int take_one(std::initializer_list<std::string_view> choices);
  std::optional<Type> take_optional_type();
  Type take_type();
  Space take_space();

  // Arguments. Each call takes the next, and adds its values to the instruction's operands.

  /// Loads, stores and conversions may use registers that are wider than their type.
  enum Fit : std::uint8_t { Exact, OrWider };

  const Argument* next() const { return next_ < arguments_.size() ? &arguments_[next_] : nullptr; }
  /// How many values the argument `ahead` places on holds; 0 if there is none.
  int length(int ahead = 0) const;
  void destination(Type type, int count = 1, Fit fit = Exact);
  /// Takes `d|p` or `d`, and adds two operands either way.
  void destination_and_predicate(Type type);
  void source(Type type, int count = 1, Fit fit = Exact);
  /// A predicate that may be negated.
  void condition();
  /// Adds the base as an operand, and returns the offset.
  std::int64_t address();
  std::uint64_t literal();
  /// Adds an operand that was not written.
  void constant(std::uint64_t bits);
  void discard();

 private:
  const Argument& take_argument(bool is_address, int count);
  void add_destination(const Value& value, Type type, Fit fit);
  void add_register(const Value& value, Type type, Fit fit);

  std::string_view text_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::vector<Argument> arguments_;
  std::size_t next_ = 0;
  int architecture_;
  ConstantPool& constants_;
};

}  // namespace texc::sim
