#include "ptx/statement.h"

#include <algorithm>

namespace texc::sim {

Operand ConstantPool::operand(std::uint64_t bits, bool wide) {
  const auto [place, is_new] = places_.try_emplace(bits, rows_.size());
  if (is_new) {
    rows_.emplace_back().fill(static_cast<std::uint32_t>(bits));
    rows_.emplace_back().fill(static_cast<std::uint32_t>(bits >> 32));
  }
  return {.row = place->second, .constant = true, .wide = wide};
}

Statement::Statement(std::string_view text, std::vector<Argument> arguments, int architecture,
                     ConstantPool& constants)
    : text_(text),
      opcode_(text.substr(0, text.find('.'))),
      arguments_(std::move(arguments)),
      architecture_(architecture),
      constants_(constants) {
  for (std::size_t dot = opcode_.size(); dot < text.size(); dot += modifiers_.back().size() + 1)
    modifiers_.push_back(text.substr(dot + 1, text.find('.', dot + 1) - dot - 1));
}

bool Statement::ends_in_float() const {
  return !modifiers_.empty() && type_named(modifiers_.back()).value_or(kB32).is_float();
}

void Statement::unknown() const { refuse_ptx("unknown instruction {}", text_); }

void Statement::require_architecture(int least) const {
  if (architecture_ < least)
    refuse_ptx("{} needs sm_{}, but the target is sm_{}", text_, least, architecture_);
}

void Statement::finish() const {
  require(modifiers_.empty());
  if (next() != nullptr) refuse_ptx("{} has too many operands", text_);
}

bool Statement::take(std::string_view modifier) { return take_any({modifier}).has_value(); }

std::optional<int> Statement::take_any(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return {};
  const auto position = static_cast<int>(std::ranges::find(choices, *found) - choices.begin());
  modifiers_.erase(found);
  return position;
}

int Statement::take_one(std::initializer_list<std::string_view> choices) {
  const std::optional<int> position = take_any(choices);
  if (!position) unknown();
  return *position;
}

std::optional<Type> Statement::take_optional_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = type_named(modifier)) {
      take(modifier);
      return type;
    }
  }
  return {};
}

Type Statement::take_type() {
  const std::optional<Type> type = take_optional_type();
  if (!type) unknown();
  return *type;
}

Space Statement::take_space() {
  if (take("shared::cta")) return Space::Shared;
  return static_cast<Space>(take_any({"global", "const", "shared", "local", "param"}).value_or(-1) +
                            1);
}

int Statement::length(int ahead) const {
  return next_ + ahead < arguments_.size()
             ? static_cast<int>(arguments_[next_ + ahead].values.size())
             : 0;
}

const Argument& Statement::take_argument(bool is_address, int count) {
  if (next() == nullptr) refuse_ptx("{} has too few operands", text_);
  if (next()->is_address != is_address || length() != count)
    refuse_ptx("operand {} of {} has the wrong form", next_ + 1, text_);
  return arguments_[next_++];
}

void Statement::add_register(const Value& value, Type type, Fit fit) {
  const int bits = value.register_bits;
  if (bits != 0 && bits != type.bits && (fit == Exact || bits < type.bits))
    refuse_ptx("operand {} of {} has {} bits instead of {}", next_, text_, bits, type.bits);
  if (value.in_register->negated) refuse_ptx("operand {} of {} cannot be negated", next_, text_);
  instruction.operands.push_back(*value.in_register);
}

void Statement::add_destination(const Value& value, Type type, Fit fit) {
  if (!value.in_register || value.in_register->row < Discarded)
    refuse_ptx("operand {} of {} cannot be written", next_, text_);
  add_register(value, type, fit);
}

void Statement::destination(Type type, int count, Fit fit) {
  for (const Value& value : take_argument(false, count).values) add_destination(value, type, fit);
}

void Statement::destination_and_predicate(Type type) {
  const std::vector<Value>& values = take_argument(false, length() == 2 ? 2 : 1).values;
  add_destination(values[0], type, Exact);
  values.size() == 2 ? add_destination(values[1], kPredicate, Exact) : discard();
}

void Statement::source(Type type, int count, Fit fit) {
  for (const Value& value : take_argument(false, count).values) {
    if (value.in_register) {
      add_register(value, type, fit);
    } else {
      instruction.operands.push_back(constants_.operand(value.number.as(type), type.bits == 64));
    }
  }
}

void Statement::condition() {
  bool negated = false;
  if (length() == 1 && next()->values[0].in_register)
    std::swap(negated, arguments_[next_].values[0].in_register->negated);
  source(kPredicate);
  instruction.operands.back().negated = negated;
}

std::int64_t Statement::address() {
  const Argument& argument = take_argument(true, 1);
  const Value& base = argument.values[0];
  if (base.in_register) {
    add_register(base, kB32, OrWider);
  } else {
    constant(base.number.bits);
  }
  return argument.offset;
}

std::uint64_t Statement::literal() {
  const Value& value = take_argument(false, 1).values[0];
  if (value.in_register) refuse_ptx("operand {} of {} must be a number", next_, text_);
  return value.number.bits;
}

void Statement::constant(std::uint64_t bits) {
  instruction.operands.push_back(constants_.operand(bits, true));
}

void Statement::discard() { instruction.operands.push_back({.row = Discarded}); }

}  // namespace texc::sim
