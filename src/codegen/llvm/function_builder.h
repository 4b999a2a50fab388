#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/statement.h"
#include "ir/target.h"

namespace texc::codegen {

/// What an entry, or an outlined function, shares with its tasks.
struct ModuleState {
  llvm::Module& module;
  const ir::Target& target;
  const ir::Parameters& parameters;
  /// Each buffer has a type-based alias tag of its own, unless it may share memory with another.
  std::unordered_map<const ir::Buffer*, llvm::MDNode*> alias_tags = {};
  std::unordered_map<const std::string*, llvm::Constant*> messages = {};

  /// A key that is the same for all buffers that may overlap.
  const ir::Buffer* memory_of(const ir::BufferPtr& buffer) const;
};

/// The fields of `texc_runtime` (runtime/abi.h), in order.
enum class Service : std::uint8_t {
  ParallelFor,
  Allocate,
  Release,
  Fail,
  CallHost,
  Probe,
  Sort,
  TakeSize
};

/// LLVM's builder for one function, with texc's types, loops, failures and calls of the runtime.
/// The function is an entry, an outlined function or a task. All take the runtime first and return
/// a status.
class FunctionBuilder : public llvm::IRBuilder<> {
 public:
  using Value = llvm::Value;

  FunctionBuilder(ModuleState& state, llvm::Function* function);
  /// Returns success from the present block.
  void finish();

  ModuleState& state() const { return state_; }
  const ir::Target& target() const { return state_.target; }
  /// Where each buffer that is alive starts.
  std::unordered_map<const ir::Buffer*, Value*> buffers;

  // The arguments of an entry or an outlined function. A task has the first too.
  Value* runtime_table() const { return function_->getArg(0); }
  Value* buffer_list() const { return function_->getArg(1); }
  Value* size_list() const { return function_->getArg(2); }

  /// The half types are held as their bits: lowering has left no arithmetic on them.
  llvm::Type* type_of(ir::Type type);
  /// The same in memory, where a bool takes a byte.
  llvm::Type* stored_type(ir::Type type);
  /// Tells LLVM that a load or a store touches only this buffer's memory.
  Value* tagged(llvm::Instruction* access, const ir::BufferPtr& buffer);

  llvm::BasicBlock* new_block(const llvm::Twine& name);
  void repeat(Value* begin, Value* end, const llvm::Twine& name,
              const std::function<void(Value*)>& body);
  llvm::MDNode* unlikely();

  /// Leaves the function with a failure where `condition` holds, after `explain`.
  void fail_if(Value* condition, const std::function<void()>& explain = {});
  /// The same where a call has returned a status other than 0.
  void check_status(Value* status);
  Value* text_of(const ir::Message& message);
  /// Gives the runtime the message of a failure, and the values to fill into it.
  void report(Value* text, const std::vector<Value*>& values);
  Value* call_runtime(Service service, llvm::Type* result, std::vector<Value*> arguments);

  /// An array on the stack that holds `values`, each in eight bytes.
  Value* pack(const std::vector<Value*>& values);
  Value* unpack(Value* array, std::size_t position, llvm::Type* type);
  Value* stack_slot(llvm::Type* type, std::int64_t count = 1, const llvm::Twine& name = "");
  /// A stack slot that holds this value.
  Value* spill(Value* held);

 private:
  ModuleState& state_;
  llvm::Function* function_;
  llvm::BasicBlock* failure_ = nullptr;
};

}  // namespace texc::codegen
