#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontend/text/source.h"
#include "frontend/text/syntax.h"
#include "ir/definitions.h"
#include "texc/tensor.h"

namespace texc::text {

/// What the statements so far have named. Each name is a token of the source.
class Symbols {
 public:
  /// A tensor, a size or a reduce axis.
  using Meaning = std::variant<Tensor, Expr, Axis>;

  explicit Symbols(const Source& source) : source_(source) {}
  const Source& source() const { return source_; }

  /// A second definition of a name is an error, unless the first declared a state.
  void define(std::string_view name, Meaning meaning);
  void declare_state(std::string_view name, const Tensor& state);
  /// `tensor`, with the definitions so far of the states that it needs.
  Tensor with_states(const Tensor& tensor) const;
  /// It is an error if a state has been declared and not defined.
  void expect_states_defined() const;
  /// `token` is a name, or any text in quotes. Only a name joins the set of names.
  void define_size(std::string_view token, const Expr& computed = {});
  /// Makes a size of each name in `syntax` that has no meaning yet.
  void define_new_sizes(const Syntax& syntax);
  /// Reducers are only ever called, so their names clash with no others. They hide built-in ones.
  void define_reducer(std::string_view name, Reducer reducer);

  bool has(std::string_view name) const { return meanings_.contains(name); }
  /// Null unless `name` is a `T`.
  template <typename T>
  const T* find(std::string_view name) const {
    const auto found = meanings_.find(name);
    return found != meanings_.end() ? std::get_if<T>(&found->second) : nullptr;
  }
  /// All sizes, by their names without any quotes.
  const std::map<std::string_view, Expr>& sizes() const { return sizes_; }
  const Reducer* find_reducer(std::string_view name) const;
  /// An error unless `name` is a tensor.
  const Tensor& tensor(std::string_view name) const;

  /// "a tensor", "a size" or "a reduce axis".
  std::string_view kind_of(std::string_view name) const;

  /// The names of all of one kind, for suggestions.
  template <typename T>
  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const auto& [name, meaning] : meanings_) {
      if (std::holds_alternative<T>(meaning)) found.emplace_back(name);
    }
    return found;
  }
  std::vector<std::string> reducer_names() const;

 private:
  const Source& source_;
  std::map<std::string_view, Meaning> meanings_;
  std::map<std::string_view, Expr> sizes_;
  std::map<std::string_view, Reducer> reducers_;
  std::vector<ir::StateDefinition> states_;
  std::set<std::string_view> undefined_states_;
};

}  // namespace texc::text
