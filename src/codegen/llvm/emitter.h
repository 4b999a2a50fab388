#pragma once

// Flat IR to LLVM IR. The class is spread over three files: emit_module.cpp has the statements,
// emit_values.cpp the arithmetic, and emit_memory.cpp the loads, stores and allocations.

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/diagnostics.h"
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
};

/// Emits one function: the entry, an outlined function or a task. All take the runtime first and
/// return a status.
class Emitter {
 public:
  Emitter(ModuleState& state, llvm::Function* function);

  void emit_entry(const ir::Block& body);

 private:
  using Value = llvm::Value;
  /// The fields of `texc_runtime`, in order.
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

  // Statements.
  void emit(const ir::Block& block);
  void emit(const ir::For& loop);
  void emit(const ir::If& branch);
  void emit(const ir::Store& store);
  void emit(const ir::Let& let);
  void emit(const ir::Allocate& allocate);
  void emit(const ir::Free& free);
  void emit(const ir::Assert& check);
  void emit(const ir::Prefetch& prefetch);
  void emit(const ir::SortRow& sort);
  void emit(const ir::CallFunction& call);
  template <typename OnGpu>
  void emit(const OnGpu& /*statement*/) {
    bug("a GPU's statement is in code for the CPU");
  }
  void emit_steps(const ir::For& loop, Value* begin, Value* end);
  void emit_parallel(const ir::For& loop);
  void call_outlined(std::size_t number, const std::vector<ir::BufferPtr>& buffers);
  void emit_probe(std::size_t step);
  void take_size(std::size_t number, const ir::BufferPtr& source);
  void finish();

  // The arguments of an entry or an outlined function (runtime/abi.h). A task has the first too.
  Value* runtime_table() const { return function_->getArg(0); }
  Value* buffer_list() const { return function_->getArg(1); }
  Value* size_list() const { return function_->getArg(2); }

  // Control flow, and the runtime.
  llvm::BasicBlock* new_block(const llvm::Twine& name);
  void repeat(Value* begin, Value* end, const llvm::Twine& name,
              const std::function<void(Value*)>& body);
  /// Leaves the function with a failure where `condition` holds, after `report`.
  void fail_if(Value* condition, const std::function<void()>& report = {});
  /// The same where a call has returned a status other than 0.
  void check_status(Value* status);
  Value* text_of(const ir::Message& message);
  void report(Value* text, const std::vector<Value*>& values);
  Value* call_runtime(Service service, llvm::Type* result, std::vector<Value*> arguments);
  /// An array on the stack that holds `values`, each in eight bytes.
  Value* pack(const std::vector<Value*>& values);
  Value* unpack(Value* array, std::size_t position, llvm::Type* type);
  Value* stack_slot(llvm::Type* type, std::int64_t count = 1, const llvm::Twine& name = "");
  /// A stack slot that holds this value.
  Value* spill(Value* held);
  llvm::MDNode* unlikely();

  // Values.
  llvm::Type* type_of(ir::Type type);
  Value* value(const Expr& e);
  void remember(const Expr& e, Value* known);
  void forget_reads();
  /// Runs `f`, which emits code that does not dominate what follows.
  void in_scope(const std::function<void()>& f);
  Value* compute(const Expr& e);
  Value* integer_operation(const Expr& e, Value* a, Value* b);
  Value* float_operation(const Expr& e, Value* a, Value* b);
  Value* floor_division(const Expr& e, Value* a, Value* b);
  Value* conversion(Value* x, DType from, ir::Type to);
  Value* math(const Expr& e);
  Value* dot(const Expr& e);
  Value* choice(const Expr& condition, const Expr& if_true, const Expr& if_false);
  bool is_lazy(const Expr& e);
  Value* any_lane(Value* mask);
  Value* checked_index(const Expr& e);

  // Memory.
  llvm::Type* stored_type(ir::Type type);
  /// A key that is the same for all buffers that may overlap.
  const ir::Buffer* memory_of(const ir::BufferPtr& buffer) const;
  Value* address(const ir::BufferPtr& buffer, const Expr& offset);
  Value* load(const Expr& e);
  void store(const Expr& target, Value* place, Value* mask, Value* stored);
  Value* locate(const Expr& access);
  Value* load_lanes(const Expr& e, Value* place, Value* mask);
  Value* load_under_avx_masks(const Expr& e, Value* place, Value* mask);
  void store_prefix(const Expr& target, Value* place, const Expr& count, Value* stored);
  void store_lanes(const Expr& target, Value* place, Value* mask, Value* stored);
  void for_each_running_lane(const Expr& access, Value* place, Value* mask, Value* lanes,
                             const std::function<void(Value* element, Value* lane)>& f);
  template <typename Instruction>
  Instruction* tagged(Instruction* instruction, const ir::BufferPtr& buffer);
  void allocate(const ir::BufferPtr& buffer);
  void release(const ir::BufferPtr& buffer);

  ModuleState& state_;
  llvm::Function* function_;
  llvm::IRBuilder<> b_;
  llvm::BasicBlock* failure_ = nullptr;

  std::unordered_map<const ir::Buffer*, Value*> buffers_;
  std::unordered_map<const ir::Buffer*, std::size_t> argument_positions_;
  /// For the buffers of an outlined function's call, by their number. All such calls share these.
  std::unordered_map<std::size_t, Value*> argument_lists_;
  std::vector<ir::BufferPtr> on_heap_;
  std::int64_t stack_bytes_ = 0;
  int loop_depth_ = 0;

  /// What is known at the point of emission. Whatever reads memory lasts through a run of stores to
  /// other memory, so that the steps of an unrolled loop share what they have in common.
  ir::ExprMap<Value*> values_;
  std::vector<Expr> learned_;
  std::vector<Expr> reads_;
  std::unordered_set<const ir::Buffer*> memories_read_;
  ir::ExprMap<bool> calls_library_;
};

}  // namespace texc::codegen
