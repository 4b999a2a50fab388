#include "codegen/llvm/function_builder.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>

namespace texc::codegen {

using namespace ir;

const Buffer* ModuleState::memory_of(const BufferPtr& buffer) const {
  const bool may_alias = std::ranges::any_of(parameters.aliases, [&](const Alias& alias) {
    return parameters.inputs[alias.input] == buffer || parameters.outputs[alias.output] == buffer;
  });
  return may_alias ? nullptr : buffer.get();
}

FunctionBuilder::FunctionBuilder(ModuleState& state, llvm::Function* function)
    : llvm::IRBuilder<>(function->getContext()), state_(state), function_(function) {
  SetInsertPoint(new_block("entry"));
  // This keeps the prologue first. LLVM would move it past an early return, where on x86-64 the
  // loop that probes a large frame overwrites r11, even if that holds a value.
  CreateStore(getInt8(0), stack_slot(getInt8Ty()), /*isVolatile=*/true);
}

void FunctionBuilder::finish() {
  CreateRet(getInt32(0));
  if (failure_ != nullptr) failure_->moveAfter(&function_->back());
}

llvm::Type* FunctionBuilder::type_of(Type type) {
  llvm::Type* element = getIntNTy(type.dtype == Bool ? 1 : 8 * size_of(type.dtype));
  if (type.dtype == Float32) element = getFloatTy();
  if (type.dtype == Float64) element = getDoubleTy();
  return type.is_vector() ? llvm::FixedVectorType::get(element, type.lanes) : element;
}

llvm::Type* FunctionBuilder::stored_type(Type type) {
  return type_of(type.dtype == Bool ? type.with(UInt8) : type);
}

llvm::Value* FunctionBuilder::tagged(llvm::Instruction* access, const BufferPtr& buffer) {
  llvm::MDNode*& tag = state_.alias_tags[state_.memory_of(buffer)];
  if (tag == nullptr) {
    llvm::MDBuilder metadata(getContext());
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(std::to_string(state_.alias_tags.size()),
                                                           metadata.createTBAARoot("buffers"));
    tag = metadata.createTBAAStructTagNode(type, type, 0);
  }
  access->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
  return access;
}

llvm::BasicBlock* FunctionBuilder::new_block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(function_->getContext(), name, function_);
}

void FunctionBuilder::repeat(Value* begin, Value* end, const llvm::Twine& name,
                             const std::function<void(Value*)>& body) {
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* head = new_block(name + ".loop");
  llvm::BasicBlock* after = new_block(name + ".done");
  CreateCondBr(CreateICmpSLT(begin, end), head, after);
  SetInsertPoint(head);
  llvm::PHINode* step = CreatePHI(getInt64Ty(), 2, name);
  step->addIncoming(begin, before);
  body(step);
  Value* next = CreateNSWAdd(step, getInt64(1));
  step->addIncoming(next, GetInsertBlock());
  // Told that a straight inner loop is where the time goes, the register allocator spills
  // elsewhere.
  constexpr unsigned inner_steps = 500;
  constexpr unsigned outer_steps = 8;
  CreateCondBr(CreateICmpNE(next, end), head, after,
               llvm::MDBuilder(getContext())
                   .createBranchWeights(GetInsertBlock() == head ? inner_steps : outer_steps, 1));
  after->moveAfter(GetInsertBlock());
  SetInsertPoint(after);
}

llvm::MDNode* FunctionBuilder::unlikely() {
  return llvm::MDBuilder(getContext()).createUnlikelyBranchWeights();
}

void FunctionBuilder::fail_if(Value* condition, const std::function<void()>& explain) {
  if (failure_ == nullptr) {
    failure_ = new_block("failure");
    llvm::ReturnInst::Create(getContext(), getInt32(1), failure_);
  }
  llvm::BasicBlock* failed = explain ? new_block("failed") : failure_;
  llvm::BasicBlock* passed = new_block("passed");
  CreateCondBr(condition, failed, passed, unlikely());
  if (explain) {
    SetInsertPoint(failed);
    explain();
    CreateBr(failure_);
  }
  SetInsertPoint(passed);
}

void FunctionBuilder::check_status(Value* status) { fail_if(CreateIsNotNull(status)); }

llvm::Value* FunctionBuilder::text_of(const Message& message) {
  llvm::Constant*& text = state_.messages[message.get()];
  if (text == nullptr) text = CreateGlobalString(*message, "message");
  return text;
}

void FunctionBuilder::report(Value* text, const std::vector<Value*>& values) {
  call_runtime(Service::Fail, getVoidTy(), {text, pack(values)});
}

llvm::Value* FunctionBuilder::call_runtime(Service service, llvm::Type* result,
                                           std::vector<Value*> arguments) {
  arguments.insert(arguments.begin(), runtime_table());
  std::vector<llvm::Type*> types(arguments.size());
  std::ranges::transform(arguments, types.begin(), &Value::getType);
  return CreateCall(llvm::FunctionType::get(result, types, false),
                    unpack(runtime_table(), static_cast<std::size_t>(service), getPtrTy()),
                    arguments);
}

llvm::Value* FunctionBuilder::pack(const std::vector<Value*>& values) {
  Value* array = stack_slot(getInt64Ty(), std::ssize(values));
  for (std::size_t i = 0; i < values.size(); ++i) {
    CreateStore(values[i], CreateConstGEP1_64(getInt64Ty(), array, i));
  }
  return array;
}

llvm::Value* FunctionBuilder::unpack(Value* array, std::size_t position, llvm::Type* type) {
  return CreateLoad(type, CreateConstGEP1_64(getInt64Ty(), array, position));
}

llvm::Value* FunctionBuilder::stack_slot(llvm::Type* type, std::int64_t count,
                                         const llvm::Twine& name) {
  llvm::BasicBlock& entry = function_->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(llvm::ArrayType::get(type, count), nullptr, name);
}

llvm::Value* FunctionBuilder::spill(Value* held) {
  Value* slot = stack_slot(held->getType());
  CreateStore(held, slot);
  return slot;
}

}  // namespace texc::codegen
