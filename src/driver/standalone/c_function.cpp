#include "driver/standalone/c_function.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "base/memory_units.h"
#include "base/plain_data.h"
#include "codegen/llvm/machine.h"

namespace texc::standalone {
namespace {

llvm::GlobalVariable* define(llvm::Module& module, const char* name, llvm::Constant* value,
                             bool is_constant) {
  auto* variable = new llvm::GlobalVariable(module, value->getType(), is_constant,
                                            llvm::GlobalValue::PrivateLinkage, value, name);
  variable->setAlignment(llvm::Align(cache_line));
  return variable;
}

/// An `Embedded`.
llvm::Constant* embed(const Manifest& manifest, std::string_view constants, llvm::Module& module) {
  llvm::IRBuilder<> b(module.getContext());
  const auto data = [&](const char* name, std::string_view bytes) {
    return define(module, name, llvm::ConstantDataArray::getString(b.getContext(), bytes, false),
                  true);
  };
  llvm::Type* pointer = b.getPtrTy();
  llvm::Function* entry = llvm::Function::Create(
      llvm::FunctionType::get(b.getInt32Ty(), {pointer, pointer, pointer}, false),
      llvm::Function::ExternalLinkage, codegen::entry_symbol, module);
  const std::string encoded = plain_bytes(manifest);
  return define(module, "embedded",
                llvm::ConstantStruct::getAnon(
                    {entry, data("manifest", encoded), b.getInt64(encoded.size()),
                     data("constants", constants), llvm::Constant::getNullValue(pointer)}),
                false);
}

}  // namespace

void emit_c_function(const Manifest& manifest, std::string_view constants, llvm::Module& module) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Type* pointer = b.getPtrTy();
  const std::size_t tensors = manifest.signature.inputs.size() + manifest.signature.outputs.size();
  std::vector<llvm::Type*> types(tensors, pointer);
  types.resize(tensors + manifest.passed_sizes.size(), b.getInt64Ty());
  for (const runtime::Signature::Size& size : manifest.signature.sizes) {
    if (size.is_computed) types.push_back(pointer);
  }
  types.push_back(pointer);
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(b.getInt32Ty(), types, false),
                             llvm::Function::ExternalLinkage, manifest.name, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));

  // The tensors and then the sizes, each in eight bytes.
  const std::size_t last = types.size() - 1;
  llvm::Value* arguments = b.CreateAlloca(llvm::ArrayType::get(b.getInt64Ty(), last));
  const auto slot = [&](std::size_t i) {
    return b.CreateConstGEP1_64(b.getInt64Ty(), arguments, i);
  };
  for (std::size_t i = 0; i < last; ++i) b.CreateStore(function->getArg(i), slot(i));
  const llvm::FunctionCallee call =
      module.getOrInsertFunction(call_symbol, b.getInt32Ty(), pointer, pointer, pointer, pointer);
  b.CreateRet(b.CreateCall(call, {embed(manifest, constants, module), arguments, slot(tensors),
                                  function->getArg(last)}));
}

}  // namespace texc::standalone
