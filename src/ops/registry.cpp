#include <mutex>
#include <set>

#include "base/diagnostics.h"
#include "base/unique_names.h"
#include "ops/arguments.h"
#include "ops/library.h"

namespace texc {
namespace {

void check_declaration(const Operator& op) {
  if (!is_identifier(op.name)) fail("\"{}\" cannot name an operator: it is no identifier", op.name);
  if (!op.define) fail("the operator {} has no definition", op.name);
  for (std::size_t i = 1; i < op.inputs.size(); ++i) {
    const std::string& before = op.inputs[i - 1];
    if (before.ends_with("...") || (before.ends_with('?') && !op.inputs[i].ends_with('?'))) {
      fail("the input {} of {} cannot follow {}", op.inputs[i], op.name, before);
    }
  }
  std::set<std::string_view> names;
  for (const Operator::Parameter& parameter : op.attributes) {
    if (!is_identifier(parameter.name) || !names.insert(parameter.name).second) {
      fail("each attribute of {} needs an identifier of its own, unlike \"{}\"", op.name,
           parameter.name);
    }
    if (parameter.fallback) ops::checked_attribute(op, parameter, *parameter.fallback);
  }
}

/// Operators are never removed, so references to them stay valid.
class Registry {
 public:
  /// Never destroyed, since tensors in static storage may outlive it.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  void add(Operator op) {
    check_declaration(op);
    const std::scoped_lock lock(mutex_);
    const std::string name = op.name;
    if (!operators_.emplace(name, std::move(op)).second) {
      fail("an operator called {} is already registered", name);
    }
  }

  const Operator* find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = operators_.find(name);
    return found == operators_.end() ? nullptr : &found->second;
  }

  std::vector<std::string> names() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> all;
    all.reserve(operators_.size());
    for (const auto& [name, op] : operators_) all.push_back(name);
    return all;
  }

 private:
  Registry() {
    for (const ops::Family& family : ops::families) {
      for (Operator& op : family.members()) add(std::move(op));
    }
  }

  std::mutex mutex_;
  std::map<std::string, Operator, std::less<>> operators_;
};

}  // namespace

void register_operator(Operator op) { Registry::instance().add(std::move(op)); }

const Operator& find_operator(std::string_view name) {
  if (const Operator* op = Registry::instance().find(name)) return *op;
  const std::string near = suggestion(name, operator_names());
  throw Error(fmt::format("there is no operator called {}", name),
              near.empty() ? "`texc ops` lists them" : near);
}

std::vector<std::string> operator_names() { return Registry::instance().names(); }

std::string to_string(const Operator& op) {
  std::vector<std::string> parts = op.inputs;
  for (const Operator::Parameter& parameter : op.attributes) {
    parts.push_back(parameter.name);
    if (parameter.fallback) parts.back() += "=" + ops::describe(*parameter.fallback);
  }
  return fmt::format("{}({})", op.name, join(parts, ", "));
}

}  // namespace texc
