#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cuda/identifiers.h"
#include "codegen/cuda/index_ranges.h"
#include "codegen/cuda/prelude.h"
#include "ir/statement.h"
#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

using BufferIds = std::unordered_map<const ir::Buffer*, runtime::cuda::BufferId>;

/// What the device functions of one program share.
struct Source {
  Prelude prelude;
  Identifiers function_names;
  std::string functions;
  std::vector<std::string> messages;  ///< Of the checks in them.
};

/// A device function that has been added to a `Source`, and what it takes.
struct DeviceFunction {
  std::string name;
  std::vector<ir::BufferPtr> buffers;
  std::vector<ir::BufferPtr> written;  ///< Those of them that it changes.
  std::vector<Expr> sizes;
  bool can_fail = false;
  std::int64_t dynamic_shared_bytes = 0;
};

/// Writes one launch of flat IR as a device function. Statements are in emit_statements.cpp,
/// expressions in emit_values.cpp, and what threads do together in emit_collectives.cpp.
class Emitter {
 public:
  explicit Emitter(Source& source) : source_(source) {}
  /// `outside` has all buffers outside the launch. Its parameters go in the order of their numbers.
  DeviceFunction emit_function(const ir::Launch& launch, const BufferIds& outside);

 private:
  /// C's precedence, from loose to tight.
  enum class Binding : std::uint8_t {
    Choice,
    Or,
    And,
    Bits,  ///< Shifts and bitwise operators, which always get brackets as operands.
    Comparison,
    Sum,
    Product,
    Unary,
    Atom,
  };
  /// An expression of CUDA C.
  struct Code {
    std::string text;
    Binding binding = Binding::Atom;
    bool is_narrow = false;  ///< It stands for an `int64`, but is an `int`.

    std::string within(Binding outer) const { return binding < outer ? "(" + text + ")" : text; }
  };

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += indent_ + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
  /// What `f` writes is indented, and what it names is then forgotten.
  void in_scope(const std::function<void()>& f);

  std::string declare_parameters(const ir::Launch& launch, const BufferIds& outside,
                                 DeviceFunction& function);
  void declare_shared(const ir::Block& body, DeviceFunction& function);
  void emit(const ir::Block& block);
  void emit(const ir::For& loop);
  void emit(const ir::If& branch);
  void emit(const ir::Store& store);
  void emit(const ir::Let& let);
  void emit(const ir::Allocate& allocate);
  void emit(const ir::SortRow& sort);
  void emit(const ir::Fill& fill);
  void emit(const ir::Collective& collective);
  template <typename OnHost>
  void emit(const OnHost& statement);
  bool is_from_data(const Expr& e) const;
  void emit_atomic(const Expr& target, const Expr& update);
  void emit_asynchronous(const ir::Store& store);

  /// Starts a statement that evaluates `roots`: counts the uses of their parts, and emits their
  /// shuffles.
  void prepare(const std::vector<Expr>& roots);
  Code value(const Expr& e);
  /// `e` in just the C type that its own type has.
  Code typed(const Expr& e);
  /// Gives `code`, which is the value of `e`, a name.
  Code name(const Expr& e, const Code& code, std::string_view wanted = "t");
  void remember(const Expr& e, const Code& code);
  Code compute(const Expr& e);
  Code constant(const Expr& e);
  Code index_operation(const Expr& e);
  Code integer_operation(const Expr& e);
  Code float_operation(const Expr& e);
  Code conversion(const Expr& e);
  Code choice(const Expr& e, const Expr& if_true, const Expr& if_false);
  Code checked_index(const Expr& e);
  static Code infix(const Code& a, std::string_view sign, Binding binding, const Code& b);
  Code call(std::string_view function, const std::vector<Expr>& operands);
  Code load(const Expr& e);
  static bool is_scalar(const ir::Buffer& buffer) {
    return buffer.kind == ir::Buffer::Kind::Register && buffer.shape.empty();
  }
  /// The element that a load names; for a vector, the first.
  std::string place(const Expr& load);
  std::string swizzled_place(const ir::Buffer& buffer, const Expr& offset);

  Source& source_;
  std::string text_;
  std::string indent_;
  Identifiers identifiers_;
  IndexRanges ranges_;
  std::unordered_map<const ir::Buffer*, std::string> buffers_;
  ir::ExprMap<Code> variables_;
  std::vector<Expr> names_from_data_;
  ir::ExprSet unrolled_counters_;
  std::vector<const ir::Buffer*> moved_as_vectors_;

  // Of the current statement.
  ir::ExprMap<int> uses_;
  ir::ExprMap<Code> values_;
  std::vector<Expr> learned_;
  /// A failed check gives index 0, and here even that may be out of range.
  bool loads_need_check_ = false;
};

}  // namespace texc::codegen::cuda
