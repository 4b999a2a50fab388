#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace texc::text {

/// An expression as it is written. It is kept as a tree because it cannot be evaluated from left to
/// right: an axis is declared after its uses, and a reducer's body once for each operand type.
struct Syntax {
  enum class Kind : std::uint8_t {
    Number,
    String,
    Name,
    Tuple,    ///< `(children...)` or `[children...]`.
    Unary,    ///< The operator `text` on one child.
    Chain,    ///< An operand, then `Links` to apply in turn: a long sum is wide rather than deep.
    Link,     ///< The operator `text` with its right operand.
    Read,     ///< `text[children...]`.
    Pick,     ///< `children[0][children[1]]`: one value of a tuple.
    Call,     ///< `text(children...)`.
    Keyword,  ///< The argument `text=children[0]`.
    Axis,     ///< `text: children[0]..children[1]`.
  };

  Kind kind;
  std::string_view text;  ///< A token of the source, at which errors point.
  std::vector<Syntax> children = {};
  int depth = 1;  ///< Of the operations that it stands for.
};

/// Whether it is `let(name = value, ..., result)`.
inline bool is_let(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::Call && syntax.text == "let" && !syntax.children.empty() &&
         syntax.children.front().kind == Syntax::Kind::Keyword;
}

/// The first token of `syntax`, brackets apart.
inline std::string_view start_of(const Syntax& syntax) {
  const bool leads = syntax.kind != Syntax::Kind::Chain && syntax.kind != Syntax::Kind::Pick;
  return leads ? syntax.text : start_of(syntax.children.front());
}

}  // namespace texc::text
