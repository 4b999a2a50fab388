#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "texc/schedule.h"
#include "texc/tensor.h"
#include "texc/view.h"

namespace texc {

namespace ir {
struct OperatorCall;
}

/// A setting of an operator: a number, a bool, a size expression, a list of those, a string or a
/// type. The default value is "none".
struct Attribute {
  using Value = std::variant<std::monostate, Expr, std::vector<Expr>, std::string, DType>;
  Value value;  ///< What it holds. An operator reads it through `Call`.

  /// It converts from each kind of value.
  Attribute() = default;
  template <typename T>
    requires std::is_arithmetic_v<T> || std::derived_from<T, Expr>
  Attribute(const T& scalar) : value(Expr(scalar)) {}
  Attribute(std::vector<Expr> list) : value(std::move(list)) {}
  Attribute(std::initializer_list<Expr> list) : value(std::vector<Expr>(list)) {}
  Attribute(const std::vector<std::int64_t>& list)
      : value(std::vector<Expr>(list.begin(), list.end())) {}
  Attribute(std::string text) : value(std::move(text)) {}
  Attribute(const char* text) : value(std::string(text)) {}
  Attribute(DType dtype) : value(dtype) {}
};

/// Attributes by name. Those with an empty name come first, and count by position.
using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// One use of an operator, as its functions see it. The attributes are already checked.
class Call {
 public:
  /// The tensors that it is given: all, or one.
  const std::vector<Tensor>& inputs() const;
  const Tensor& input(std::size_t index) const;

  /// Whether the attribute is other than "none".
  bool has(std::string_view attribute) const;
  /// The value of an attribute, by the function for its `Operator::Parameter::Kind`.
  bool flag(std::string_view attribute) const;
  std::int64_t integer(std::string_view attribute) const;
  std::vector<std::int64_t> integers(std::string_view attribute) const;
  Expr number(std::string_view attribute) const;
  Expr size(std::string_view attribute) const;
  Shape sizes(std::string_view attribute) const;
  const std::string& text(std::string_view attribute) const;
  DType type(std::string_view attribute) const;

  /// The name for a result, such as "Y", and for a stage on the way to it, such as "Y_peak".
  std::string name(std::size_t result = 0) const;
  std::string name(std::string_view part) const;

  /// Demands a condition on sizes: now if it is decided, or else at each call of the kernel. Each
  /// `{}` in `message` shows the next of `values`.
  void require(const Expr& condition, std::string_view message,
               const std::vector<Expr>& values = {}) const;

  /// Internal.
  explicit Call(std::shared_ptr<const ir::OperatorCall> record) : record_(std::move(record)) {}
  const ir::OperatorCall& record() const { return *record_; }

 private:
  std::shared_ptr<const ir::OperatorCall> record_;
};

/// A function from tensors to tensors, for every type and device.
struct Operator {
  /// An attribute that the operator takes. One integer or size passes for a list of one.
  struct Parameter {
    /// What it accepts.
    enum class Kind : std::uint8_t {
      Flag,      ///< A bool.
      Integer,   ///< A constant.
      Integers,  ///< A list of those.
      Number,    ///< A literal, which takes the type of the operand that it meets.
      Size,      ///< An integer expression of constants and symbolic sizes.
      Sizes,     ///< A list of those.
      Text,      ///< A string.
      Type,      ///< A `DType`.
    };
    std::string name;  ///< An identifier.
    Kind kind;         ///< A value of another kind is an error.
    /// Without one, the caller must give the attribute.
    std::optional<Attribute> fallback = std::nullopt;
  };

  /// An identifier, by which `apply_operator`, `let` and Python's `ops` find it.
  std::string name;
  /// One line for `texc ops`.
  std::string summary;
  /// The tensors' names. The last ones may be optional, "bias?", or one or more, "parts...".
  std::vector<std::string> inputs;
  /// Its settings, in the order in which they may be given by position.
  std::vector<Parameter> attributes;
  /// Makes the stages, and returns the results.
  std::function<std::vector<Tensor>(const Call&)> define;

  /// Replaces the derived gradient. Given the results and the gradient of each, it returns that of
  /// each input, or nothing for an input that has none.
  std::function<std::vector<std::optional<Tensor>>(const Call&, const std::vector<Tensor>& results,
                                                   const std::vector<Tensor>& gradients)>
      gradient = {};
  /// Replaces the automatic schedule when the operator is called on buffers of this device.
  std::map<Device, std::function<Schedule(const Call&)>> schedules = {};
  /// Replaces compiled code when the operator is called on buffers of this device. The buffers are
  /// dense, and checked against the definition.
  std::map<Device, std::function<void(const Call&, List<View> inputs, List<View> outputs)>>
      implementations = {};
};

/// The operator as a caller writes it, such as "softmax(x, axis=-1)".
std::string to_string(const Operator& op);

/// Adds an operator for the rest of the process; an error if its name is taken.
void register_operator(Operator op);
/// The operator with this name; an error, with a suggestion, if there is none.
const Operator& find_operator(std::string_view name);
/// The names of all operators, sorted.
std::vector<std::string> operator_names();

/// The results of an operator on tensors. `names` are for the results, in order; by default they
/// are named after the operator.
std::vector<Tensor> apply_operator(std::string_view op, const std::vector<Tensor>& inputs,
                                   const Attributes& attributes = {},
                                   const std::vector<std::string>& names = {});

/// Runs an operator on buffers, for their device and types. It compiles once for each signature;
/// any number of threads may call it at once.
void call_operator(std::string_view op, List<View> inputs, List<View> outputs,
                   const Attributes& attributes = {});
/// The same, into new arrays.
std::vector<Array> run_operator(std::string_view op, List<View> inputs,
                                const Attributes& attributes = {});

}  // namespace texc
