#pragma once

// Which sizes in a call on buffers are compiled in, and which become symbolic, so that data of
// changing sizes needs no new code:
//
//   slice(x: float32[64, 3], start=-20, stop=64)
//   slice(x: float32[size0, 3], start=-1 - size1, stop=size0)     with size0 = 64, size1 = 19

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/operator_call.h"
#include "runtime/signature.h"

namespace texc::ops {

class CallSignature {
 public:
  /// `attributes` are those of `bind_attributes`. All arguments must outlive this.
  CallSignature(const Operator& op, std::span<const View> inputs,
                const std::vector<Attribute>& attributes);

  /// A text that two calls share only if their `symbolic_call` is the same.
  const std::string& key() const { return key_; }
  /// The call on placeholders.
  ir::OperatorCallPtr symbolic_call() const;
  /// This call's values for the symbolic sizes that a kernel has.
  Sizes sizes_for(const runtime::Signature& kernel) const;

 private:
  /// An extent of an input, or an integer in an attribute of the kind `Size` or `Sizes`.
  struct Size {
    std::int64_t value;
    std::optional<std::size_t> symbol;  ///< None if it is compiled in.
  };
  struct Symbol {
    std::int64_t value;
    bool is_shared;  ///< Whether it stands for all equal sizes.
  };

  /// The length of a *part*, of `concat` or `split`, has a symbol of its own even if it is small or
  /// equals another: eight ragged parts have millions of such patterns.
  void add(std::int64_t value, bool is_part);
  void add_attributes(bool are_parts);

  const Operator& op_;
  std::span<const View> inputs_;
  const std::vector<Attribute>& attributes_;
  std::vector<Size> sizes_;  ///< Those of the inputs and then of the attributes, in order.
  std::vector<Symbol> symbols_;
  std::string key_;
  bool has_few_rows_ = false;  ///< Too few for small parts to be worth compiling in.
};

}  // namespace texc::ops
