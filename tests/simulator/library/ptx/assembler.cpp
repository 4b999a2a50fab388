#include "ptx/assembler.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "instructions/assertion.h"
#include "instructions/decoders.h"
#include "ptx/convergence.h"
#include "ptx/scopes.h"
#include "ptx/statement.h"
#include "settings.h"

namespace texc::sim {
namespace {

/// The number in the pragma `"used_bytes_mask N"`, or 0 for any other.
std::uint16_t used_bytes_in(std::string_view pragma) {
  constexpr std::string_view prefix = "\"used_bytes_mask ";
  if (!pragma.starts_with(prefix)) return 0;
  const std::string number(pragma.substr(prefix.size()));
  return static_cast<std::uint16_t>(std::strtoul(number.c_str(), nullptr, 0));
}

/// The label of the end of a function, which no text can spell.
constexpr std::string_view kReturn = "<return>";

class Assembler {
 public:
  Assembler(Kernel& kernel, const Declarations& declarations)
      : kernel_(kernel),
        declarations_(declarations),
        scopes_(kernel, declarations),
        constants_(kernel.constants) {}

  void assemble_entry(const Routine& entry) {
    scopes_.open(true);
    for (const Variable& parameter : entry.parameters) scopes_.declare_kernel_parameter(parameter);
    assemble_body(entry);
    kernel_.code.push_back({.flow = Flow::Exit});
  }

 private:
  /// Branches that wait for the place of their label.
  using Jumps = std::vector<std::pair<std::size_t, std::string_view>>;

  std::uint32_t here() const { return static_cast<std::uint32_t>(kernel_.code.size()); }

  void assemble_body(const Routine& routine) {
    if (std::ranges::count(callers_, &routine) != 0) refuse_ptx("{} is recursive", routine.name);
    callers_.push_back(&routine);
    Cursor cursor = *routine.body;
    for (const auto& [index, label] : assemble_braces(cursor)) {
      if (label != kReturn)
        throw Fault{Result::InvalidPtx, fmt::format("unknown label {}", label), -1,
                    kernel_.code[index].line};
      kernel_.code[index].target = here();
    }
    callers_.pop_back();
  }

  /// Returns the branches that leave the braces.
  Jumps assemble_braces(Cursor& cursor) {
    cursor.expect("{");
    scopes_.open(false);
    Jumps jumps;
    std::unordered_map<std::string_view, std::uint32_t> labels;
    while (!cursor.accept("}")) {
      const int line = cursor.line();
      try {
        Cursor ahead = cursor;
        const std::string_view word = ahead.take();
        if (word == "{") {
          const Jumps inner = assemble_braces(cursor);
          jumps.insert(jumps.end(), inner.begin(), inner.end());
        } else if (word.starts_with('.')) {
          assemble_directive(cursor);
        } else if (ahead.accept(":")) {
          labels[word] = here();
          cursor = ahead;
        } else if (!cursor.accept(";")) {
          assemble_instruction(cursor, jumps);
        }
      } catch (Fault& fault) {
        if (fault.line == 0) fault.line = line;
        throw;
      }
    }
    scopes_.close();
    std::erase_if(jumps, [&](const auto& jump) {
      const auto label = labels.find(jump.second);
      if (label != labels.end()) kernel_.code[jump.first].target = label->second;
      return label != labels.end();
    });
    return jumps;
  }

  void assemble_directive(Cursor& cursor) {
    if (cursor.peek() == ".loc") return cursor.skip_line();
    const std::string_view word = cursor.take();
    if (word == ".pragma") {
      used_bytes_ = used_bytes_in(cursor.take());
    } else if (word == ".reg" || word.starts_with(".reg.")) {
      declare_registers(cursor, word == ".reg" ? cursor.take() : word.substr(4));
    } else if (word == ".shared") {
      scopes_.declare(parse_variable(cursor, Space::Shared));
    } else if (word == ".local" || word == ".param") {
      scopes_.declare(parse_variable(cursor, Space::Local));
    } else {
      refuse_ptx("unknown directive '{}'", word);
    }
    cursor.expect(";");
  }

  void declare_registers(Cursor& cursor, std::string_view type_name) {
    const std::optional<Type> type = type_named(type_name.substr(1));
    if (!type) refuse_ptx("a register cannot be of the type '{}'", type_name);
    do {
      const std::string_view name = cursor.take();
      std::optional<std::uint32_t> count;
      if (cursor.accept("<")) {
        count = cursor.take_integer();
        cursor.expect(">");
      }
      scopes_.declare_register(name, *type, count);
    } while (cursor.accept(","));
  }

  void assemble_instruction(Cursor& cursor, Jumps& jumps) {
    Instruction head{.line = cursor.line(), .used_bytes = std::exchange(used_bytes_, 0)};
    if (cursor.accept("@")) {
      const Value guard = parse_value(cursor);
      if (guard.register_bits != 1) refuse_ptx("a guard must be a predicate");
      head.guarded = true;
      head.guard = *guard.in_register;
    }
    const std::string_view text = cursor.take();
    const std::string_view plain = text.ends_with(".uni") ? text.substr(0, text.size() - 4) : text;
    if (plain == "bra" || plain == "ret") {
      head.flow = Flow::Branch;
      jumps.emplace_back(here(), plain == "bra" ? cursor.take() : kReturn);
      kernel_.code.push_back(head);
    } else if (plain == "call") {
      assemble_call(cursor, head);
    } else {
      Statement statement(text, parse_arguments(cursor), declarations_.architecture, constants_);
      statement.instruction = head;
      decode(statement);
      kernel_.code.push_back(std::move(statement.instruction));
    }
    cursor.expect(";");
  }

  void assemble_call(Cursor& cursor, Instruction skip) {
    const std::vector<Value> results = parse_call_list(cursor);
    cursor.accept(",");
    const std::string_view name = cursor.take();
    cursor.accept(",");
    const std::vector<Value> arguments = parse_call_list(cursor);
    if (name == kAssertFail) return assemble_assertion(arguments, skip);
    const auto found = declarations_.routines.find(name);
    if (found == declarations_.routines.end() || !found->second.body)
      refuse_ptx("the module does not define the function {}", name);
    const Routine& callee = found->second;
    if (results.size() != callee.results.size() || arguments.size() != callee.parameters.size())
      refuse_ptx("the call does not match the function {}", name);

    const std::uint32_t start = here();
    if (skip.guarded) {
      skip.flow = Flow::Branch;
      skip.guard.negated = !skip.guard.negated;
      kernel_.code.push_back(skip);
    }
    scopes_.open(true);
    for (std::size_t i = 0; i < results.size(); ++i)
      scopes_.bind(callee.results[i].name, results[i]);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      scopes_.bind(callee.parameters[i].name, arguments[i]);
    assemble_body(callee);
    scopes_.close();
    if (skip.guarded) kernel_.code[start].target = here();
  }

  void assemble_assertion(const std::vector<Value>& arguments, Instruction instruction) {
    if (arguments.size() != kAssertFailParameters || arguments[0].space != Space::Local)
      refuse_ptx("the call does not match the function {}", kAssertFail);
    instruction.execute = fail_assertion;
    instruction.space = Space::Local;
    instruction.operands = {constants_.operand(arguments[0].number.bits, true)};
    kernel_.code.push_back(std::move(instruction));
  }

  std::vector<Value> parse_call_list(Cursor& cursor) {
    if (!cursor.accept("(") || cursor.accept(")")) return {};
    std::vector<Value> values = parse_values(cursor, ",");
    cursor.expect(")");
    return values;
  }

  std::vector<Argument> parse_arguments(Cursor& cursor) {
    std::vector<Argument> arguments;
    if (cursor.peek() == ";") return arguments;
    do {
      Argument& argument = arguments.emplace_back();
      if (cursor.accept("{")) {
        argument.values = parse_values(cursor, ",");
        cursor.expect("}");
      } else if (cursor.accept("[")) {
        argument.is_address = true;
        argument.values = {parse_value(cursor)};
        if (cursor.accept("+") || cursor.peek() == "-")
          argument.offset = static_cast<std::int64_t>(cursor.take_integer());
        cursor.expect("]");
      } else {
        argument.values = parse_values(cursor, "|");
      }
    } while (cursor.accept(","));
    return arguments;
  }

  std::vector<Value> parse_values(Cursor& cursor, std::string_view separator) {
    std::vector<Value> values = {parse_value(cursor)};
    while (cursor.accept(separator)) values.push_back(parse_value(cursor));
    return values;
  }

  Value parse_value(Cursor& cursor) {
    if (cursor.at_number()) return {.number = cursor.take_number()};
    const bool negated = cursor.accept("!");
    Value value = scopes_.find(cursor.take());
    if (negated && value.register_bits != 1) refuse_ptx("only a predicate can be negated");
    if (negated) value.in_register->negated = true;
    if (value.space && cursor.accept("+")) value.number.bits += cursor.take_integer();
    return value;
  }

  Kernel& kernel_;
  const Declarations& declarations_;
  Scopes scopes_;
  ConstantPool constants_;
  std::uint16_t used_bytes_ = 0;  ///< For the next instruction.
  std::vector<const Routine*> callers_;
};

}  // namespace

Kernel assemble(const Routine& entry, const Declarations& declarations) {
  Kernel kernel{.name = std::string(entry.name)};
  kernel.max_threads = entry.max_threads != 0 ? std::min(entry.max_threads, kMaxThreadsPerBlock)
                                              : kMaxThreadsPerBlock;
  kernel.required_block = entry.required_block;
  Assembler(kernel, declarations).assemble_entry(entry);
  rank_for_convergence(kernel.code);
  return kernel;
}

}  // namespace texc::sim
