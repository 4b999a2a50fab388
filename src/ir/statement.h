#pragma once

// Loop IR. The same statements serve from the readable loop nest down to flat vector code.

#include <functional>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "ir/buffer.h"
#include "ir/node.h"
#include "ir/reduction.h"

namespace texc::ir {

struct Statement;
/// A scope: what a `Let` or an `Allocate` introduces lasts to its end.
using Block = std::vector<Statement>;

enum class LoopKind : std::uint8_t { Serial, Unrolled, Vector, Parallel };

/// Unrolled and vector loops run from 0 to a constant. Together they make a *tile*.
constexpr bool is_tile(LoopKind kind) {
  return kind == LoopKind::Unrolled || kind == LoopKind::Vector;
}

struct For {
  Expr variable;
  Expr begin;
  Expr end;
  LoopKind kind;
  Block body;
};

struct If {
  enum class Kind : std::uint8_t {
    Plain,
    /// Holds throughout most tiles.
    Edge,
    /// An edge past which stores may go on, since they land in padding.
    Overhang,
  };
  Expr condition;
  Kind kind;
  Block body;
  Block otherwise;
};

/// Evaluates all `values`, then stores each at the place that its target, an `Op::Load`, names.
struct Store {
  std::vector<Expr> targets;
  std::vector<Expr> values;
  /// If set, the values are combined with what the targets hold.
  std::shared_ptr<const Combiner> combiner = nullptr;
};

struct Let {
  Expr variable;
  Expr value;
  Expr extent = {};  ///< If defined, the value is known to lie in `0..extent`.
};

/// The buffer's shape depends on sizes alone.
struct Allocate {
  BufferPtr buffer;
};

/// Ends a buffer's life before its block does.
struct Free {
  BufferPtr buffer;
};

/// Stops the kernel unless `condition` holds; `values` fill the message.
struct Assert {
  Expr condition;
  Message message;
  std::vector<Expr> values;
};

/// Asks the cache for the place that an `Op::Load` names, which need not exist.
struct Prefetch {
  Expr target;
};

/// Runs an extern stage.
struct CallHost {
  int function;
  std::vector<BufferPtr> buffers;
};

struct Statement : std::variant<For, If, Store, Let, Allocate, Free, Assert, Prefetch, CallHost> {
  using variant::variant;

  template <typename T>
  T* as() {
    return std::get_if<T>(this);
  }
  template <typename T>
  const T* as() const {
    return std::get_if<T>(this);
  }
};

/// An output that the caller may pass in an input's memory.
struct Alias {
  std::size_t output;
  std::size_t input;

  bool operator==(const Alias&) const = default;
};

/// What a caller passes to a kernel.
struct Parameters {
  std::vector<BufferPtr> inputs;
  std::vector<BufferPtr> outputs;
  std::vector<BufferPtr> constants;
  std::vector<Expr> sizes;
  std::vector<Alias> aliases;

  /// The inputs, the outputs, then the constants.
  std::vector<BufferPtr> buffers() const;
};

struct Function {
  Parameters parameters;
  Block body;
};

/// A block of one statement. Braces would copy it.
Block block_of(Statement statement);
void append(Block& block, Block more);

/// Calls `f` on each expression that the statement itself holds, but not on the variable it
/// defines.
void for_each_expression(Statement& statement, const std::function<void(Expr&)>& f);
/// Calls `f` on each block directly within the statement.
void for_each_block(Statement& statement, const std::function<void(Block&)>& f);
/// Calls `f` on each statement at any depth, outer ones first.
void for_each_statement(Block& block, const std::function<void(Statement&)>& f);
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& f);

/// Replaces each expression at any depth with `f` of it.
void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& f);
/// All expressions at any depth.
std::vector<Expr> expressions_in(const Block& block);

}  // namespace texc::ir
