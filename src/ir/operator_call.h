#pragma once

#include <memory>
#include <string>
#include <vector>

#include "texc/error.h"
#include "texc/ops.h"

namespace texc::ir {

/// A condition on sizes that each call of a kernel must meet.
struct Requirement {
  Expr condition;
  std::string message;  ///< Each `{}` shows the next of `values`.
  std::vector<Expr> values;
};

/// The use of an operator, which each stage that it made remembers.
struct OperatorCall {
  /// Stages keep their call alive, so the call only observes them.
  struct Result {
    std::weak_ptr<const Stage> stage;
    int output;
  };

  const Operator* op = nullptr;  ///< Null if the call only carries requirements.
  std::vector<Tensor> inputs;
  std::vector<Attribute> attributes;  ///< One for each that `op` takes.
  std::vector<std::string> names;
  std::shared_ptr<const OperatorCall> outer;  ///< The call whose definition made this one.

  // These grow while the definition runs, and are fixed once it returns.
  mutable std::vector<Requirement> requirements;
  mutable std::vector<Result> results;
};

using OperatorCallPtr = std::shared_ptr<const OperatorCall>;

/// While one lives, the stages that this thread makes belong to its call.
class OperatorScope {
 public:
  explicit OperatorScope(OperatorCallPtr call);
  ~OperatorScope();
  OperatorScope(const OperatorScope&) = delete;
  OperatorScope& operator=(const OperatorScope&) = delete;

  static OperatorCallPtr current();

 private:
  OperatorCallPtr call_;
  const OperatorScope* outer_;
};

/// Throws if `condition` is false for all sizes. If that is open, the present scope's call requires
/// it, with `context` before the message.
void require(const Expr& condition, const std::string& message, const std::vector<Expr>& values,
             const std::string& context = {});

/// What the calls that made `stages` require, in order, each condition once.
std::vector<Requirement> requirements_of(const std::vector<std::shared_ptr<const Stage>>& stages);

}  // namespace texc::ir
