#include "frontend/text/symbols.h"

#include <array>

#include "base/diagnostics.h"
#include "base/quoting.h"
#include "frontend/text/builtins.h"

namespace texc::text {

void Symbols::define(std::string_view name, Meaning meaning) {
  if (const auto* tensor = std::get_if<Tensor>(&meaning);
      tensor != nullptr && undefined_states_.erase(name) > 0) {
    states_.push_back(
        source_.blame(name, [&] { return ir::define_state(*find<Tensor>(name), *tensor); }));
    return;
  }
  const auto [earlier, is_new] = meanings_.emplace(name, std::move(meaning));
  if (is_new) return;
  source_.fail(
      name, fmt::format("{} is already defined", name),
      fmt::format("it is {}, from line {}", kind_of(name), source_.line_of(earlier->first)));
}

void Symbols::declare_state(std::string_view name, const Tensor& state) {
  if (undefined_states_.contains(name))
    source_.fail(name, fmt::format("the state {} is already declared", name));
  define(name, state);
  undefined_states_.insert(name);
}

Tensor Symbols::with_states(const Tensor& tensor) const {
  return ir::with_states(tensor, ir::states_behind({tensor}, states_));
}

void Symbols::expect_states_defined() const {
  if (undefined_states_.empty()) return;
  const std::string_view name = *undefined_states_.begin();
  source_.fail(name, fmt::format("the state {} is never defined", name),
               fmt::format("a later statement must define it, as in compute {}[...] = ...", name));
}

void Symbols::define_size(std::string_view token, const Expr& computed) {
  const std::string_view name = without_quotes(token);
  if (computed.defined() && sizes_.contains(name))
    source_.fail(token, fmt::format("{} is already defined", name), "it is a size");
  const Expr& size =
      sizes_.try_emplace(name, computed.defined() ? computed : var(std::string(name)))
          .first->second;
  if (name == token) define(name, size);
}

void Symbols::define_new_sizes(const Syntax& syntax) {
  using enum Syntax::Kind;
  const std::string_view text = syntax.text;
  if (syntax.kind == String || (syntax.kind == Name && !has(text) && !find_constant(text))) {
    define_size(text);
  }
  if (is_let(syntax)) return;  // It has names of its own.
  for (const Syntax& child : syntax.children) define_new_sizes(child);
}

void Symbols::define_reducer(std::string_view name, Reducer reducer) {
  const auto [earlier, is_new] = reducers_.emplace(name, std::move(reducer));
  if (is_new) return;
  source_.fail(name, fmt::format("{} is already defined", name),
               fmt::format("it is a reducer, from line {}", source_.line_of(earlier->first)));
}

const Reducer* Symbols::find_reducer(std::string_view name) const {
  const auto found = reducers_.find(name);
  return found != reducers_.end() ? &found->second : find_builtin_reducer(name);
}

const Tensor& Symbols::tensor(std::string_view name) const {
  if (const auto* found = find<Tensor>(name)) return *found;
  if (has(name)) source_.fail(name, fmt::format("{} is {}, not a tensor", name, kind_of(name)));
  const std::string near = suggestion(name, names<Tensor>());
  source_.fail(name, fmt::format("there is no tensor called {}", name),
               near.empty() ? "a tensor must be defined above the statement that uses it" : near);
}

std::string_view Symbols::kind_of(std::string_view name) const {
  constexpr auto kinds = std::to_array<std::string_view>({"a tensor", "a size", "a reduce axis"});
  return kinds.at(meanings_.at(name).index());
}

std::vector<std::string> Symbols::reducer_names() const {
  std::vector<std::string> found = builtin_reducer_names();
  for (const auto& [name, reducer] : reducers_) found.emplace_back(name);
  return found;
}

}  // namespace texc::text
