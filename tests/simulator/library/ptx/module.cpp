#include "ptx/module.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ptx/assembler.h"
#include "ptx/declarations.h"

namespace texc::sim {
namespace {

/// One value of an initialiser: a number, or the address of an earlier variable.
std::uint64_t parse_initial_value(Cursor& cursor, Type type, const Declarations& declarations) {
  if (cursor.at_number()) return cursor.take_number().as(type);
  const bool wrapped = cursor.accept("generic") && cursor.accept("(");
  const std::string_view name = cursor.take();
  const auto found = declarations.addresses.find(name);
  if (found == declarations.addresses.end()) refuse_ptx("there is no variable called {}", name);
  if (wrapped) cursor.expect(")");
  return found->second + (cursor.accept("+") ? cursor.take_integer() : 0);
}

}  // namespace

Module::Module(std::string source, int architecture, DeviceMemory& memory, int device)
    : source_(std::move(source)), memory_(memory) {
  try {
    load(architecture, device);
  } catch (Fault& fault) {
    release_variables();
    if (fault.line > 0) fault.cause += "\n  " + quote(fault.line);
    throw;
  }
}

Module::~Module() { release_variables(); }

void Module::release_variables() {
  for (const auto& [name, allocation] : variables_) memory_.release(*allocation);
}

void Module::load(int architecture, int device) {
  const std::vector<Token> tokens = tokenize(source_);
  Cursor cursor(tokens.data());
  if (cursor.peek() != ".version") fail(Result::InvalidImage, "the image is not PTX");
  Declarations declarations;
  try {
    while (!cursor.at_end()) parse_directive(cursor, declarations, device);
  } catch (Fault& fault) {
    fault.line = cursor.line();
    throw;
  }
  target_ = declarations.architecture;
  if (target_ > architecture)
    refuse_ptx("the PTX is for sm_{}, but the device is sm_{}", target_, architecture);
  for (const auto& [name, routine] : declarations.routines)
    if (routine.is_entry && routine.body) kernels_.emplace(name, assemble(routine, declarations));
}

void Module::parse_directive(Cursor& cursor, Declarations& declarations, int device) {
  const std::string_view word = cursor.peek();
  if (word == ".version" || word == ".file") return cursor.skip_line();
  cursor.take();
  if (word == ".visible" || word == ".extern" || word == ".weak") return;
  if (word == ".target") {
    const std::string_view name = cursor.take();
    if (name.starts_with("sm_"))
      std::from_chars(name.begin() + 3, name.end(), declarations.architecture);
    if (declarations.architecture == 0) refuse_ptx("unknown target '{}'", name);
    while (cursor.accept(",")) cursor.take();
  } else if (word == ".address_size") {
    cursor.expect("64");
  } else if (word == ".section") {
    cursor.take();
    cursor.skip_braces();
  } else if (word == ".entry" || word == ".func") {
    Routine routine = parse_routine(cursor, word == ".entry");
    Routine& known = declarations.routines[routine.name];
    if (!known.body) known = std::move(routine);
  } else if (word == ".shared") {
    const Variable variable = parse_variable(cursor, Space::Shared);
    declarations.shared[variable.name] = variable;
    cursor.expect(";");
  } else if (word == ".global" || word == ".const") {
    define(parse_variable(cursor, word == ".const" ? Space::Constant : Space::Global), cursor,
           declarations, device);
    cursor.expect(";");
  } else {
    refuse_ptx("unknown directive '{}'", word);
  }
}

void Module::define(const Variable& variable, Cursor& cursor, Declarations& declarations,
                    int device) {
  if (variable.bytes == 0) refuse_ptx("{} has no size", variable.name);
  if (variables_.contains(variable.name)) refuse_ptx("{} is defined twice", variable.name);
  const auto kind =
      variable.space == Space::Constant ? Allocation::Kind::Constant : Allocation::Kind::Variable;
  Allocation& allocation =
      *(variables_[std::string(variable.name)] = memory_.allocate(kind, variable.bytes, device));
  allocation.set_range_written(0, variable.bytes);
  declarations.addresses[variable.name] = allocation.base;
  if (!cursor.accept("=")) return;

  const bool braced = cursor.accept("{");
  std::uint64_t offset = 0;
  do {
    if (offset == variable.bytes) refuse_ptx("{} has too many values", variable.name);
    const std::uint64_t value = parse_initial_value(cursor, variable.type, declarations);
    std::memcpy(allocation.bytes + offset, &value, variable.type.bytes());
    offset += variable.type.bytes();
  } while (cursor.accept(","));
  if (braced) cursor.expect("}");
}

const Kernel* Module::kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  return found != kernels_.end() ? &found->second : nullptr;
}

const Allocation* Module::variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() ? found->second.get() : nullptr;
}

std::string Module::quote(int line) const {
  std::string_view rest = source_;
  for (int skipped = 1; skipped < line; ++skipped) rest.remove_prefix(rest.find('\n') + 1);
  rest = rest.substr(0, rest.find('\n'));
  std::string text(rest.substr(std::min(rest.find_first_not_of(" \t"), rest.size())));
  std::erase(text, '\t');
  return fmt::format("PTX line {}: {}", line, text);
}

}  // namespace texc::sim
