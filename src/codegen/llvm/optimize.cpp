#include "codegen/llvm/optimize.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LoopAnalysisManager.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "codegen/llvm/failures.h"

namespace texc::codegen {

using namespace llvm;

namespace {

template <typename... Analyses>
void register_analyses(FunctionAnalysisManager& manager) {
  (manager.registerPass([] { return Analyses(); }), ...);
}

/// Instruction selection and scheduling take quadratic time in the length of a block, so very long
/// ones are cut.
void cut_long_blocks(Function& function) {
  constexpr int longest_block = 1024;
  constexpr int piece = 256;
  for (BasicBlock& block : make_early_inc_range(function)) {
    std::vector<Instruction*> cuts;
    int length = 0;
    for (Instruction& instruction : make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())) {
      if (++length % piece == 0) cuts.push_back(&instruction);
    }
    if (length <= longest_block) continue;
    // The back end would join the pieces again, unless their addresses are taken.
    for (Instruction* cut : reverse(cuts)) BlockAddress::get(block.splitBasicBlock(cut));
  }
}

/// Keeps the passes of the back end from seeing how `value` was computed.
void hide(Instruction& value) {
  auto* hidden = new FreezeInst(&value, "", value.getInsertionPointAfterDef().value());
  value.replaceUsesWithIf(hidden, [&](const Use& use) { return use.getUser() != hidden; });
}

/// Loop strength reduction saves an instruction or two a step, and takes quadratic time in the
/// number of a loop's addresses. So it sees only the counters of short, straight loops.
void hide_counters(const LoopInfo& loops) {
  constexpr int most_accesses = 32;
  const auto accesses = [](const Instruction& step) { return step.mayReadOrWriteMemory(); };
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    BasicBlock& head = *loop->getHeader();
    const bool is_short = loop->getNumBlocks() == 1 && count_if(head, accesses) <= most_accesses;
    if (is_short || !loop->isInnermost()) continue;
    for (PHINode& counter : head.phis()) {
      if (counter.getType()->isIntegerTy(64)) hide(counter);
    }
  }
}

/// LLVM leaves a division by a variable in its loop, as it might trap. None of texc's can, until
/// a pass has simplified its divisor by the conditions around it. Returns whether any has moved.
bool hoist_divisions(Function& function, const LoopInfo& loops) {
  std::vector<Instruction*> divisions;
  for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
    for (Instruction& step : *block) {
      if (step.isIntDivRem() && !isa<Constant>(step.getOperand(1))) divisions.push_back(&step);
    }
  }
  bool moved = false;
  for (Instruction* division : divisions) {
    for (const Loop* loop = loops.getLoopFor(division->getParent()); loop != nullptr;
         loop = loop->getParentLoop()) {
      const auto leaves = [&](Value* operand) { return loop->makeLoopInvariant(operand, moved); };
      if (loop->getLoopPreheader() == nullptr || !all_of(division->operand_values(), leaves)) break;
      division->moveBefore(*loop->getLoopPreheader(),
                           loop->getLoopPreheader()->getTerminator()->getIterator());
      moved = true;
    }
  }
  return moved;
}

/// Strength reduction computes a stride anew. If that takes a division which might trap, it does so
/// in every step of the loop.
void hide_quotients(Function& function) {
  for (Instruction& step : instructions(function)) {
    if (step.isIntDivRem() && !isa<Constant>(step.getOperand(1))) hide(step);
  }
}

/// Strength reduction sorts the terms of a sum again for each way to group them. So a long sum
/// before the loops, such as where the last of many joined tensors starts, is shown as one term.
void hide_long_sums(Function& function, const LoopInfo& loops) {
  constexpr int most_terms = 8;
  DenseMap<const Value*, int> terms;
  for (Instruction& step : instructions(function)) {
    const bool adds = step.getOpcode() == Instruction::Add ||
                      step.getOpcode() == Instruction::Sub || isa<GetElementPtrInst>(step);
    if (!adds || step.getType()->isVectorTy() || loops.getLoopFor(step.getParent()) != nullptr)
      continue;
    int count = 0;
    for (const Value* operand : step.operand_values()) count += std::max(terms.lookup(operand), 1);
    if (count > most_terms) {
      hide(step);
    } else {
      terms[&step] = count;
    }
  }
}

}  // namespace

// The analyses are registered by hand: `PassBuilder` would link, and set up, every pass of LLVM.
void optimize(Module& module, TargetMachine& machine) {
  struct Managers {
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    ModuleAnalysisManager modules;
  };
  const LeakOnUnwind<Managers> managers;
  LoopAnalysisManager& loops = managers->loops;
  FunctionAnalysisManager& functions = managers->functions;
  register_analyses<AssumptionAnalysis, BasicAA, DominatorTreeAnalysis, LoopAnalysis,
                    MemorySSAAnalysis, OptimizationRemarkEmitterAnalysis,
                    PassInstrumentationAnalysis, ScalarEvolutionAnalysis, TargetLibraryAnalysis,
                    TypeBasedAA>(functions);
  functions.registerPass([&] { return machine.getTargetIRAnalysis(); });
  functions.registerPass([] {
    AAManager aliases;
    aliases.registerFunctionAnalysis<TypeBasedAA>();
    aliases.registerFunctionAnalysis<BasicAA>();
    return aliases;
  });
  functions.registerPass([&] { return LoopAnalysisManagerFunctionProxy(loops); });
  functions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(managers->modules); });
  loops.registerPass([] { return PassInstrumentationAnalysis(); });
  loops.registerPass([&] { return FunctionAnalysisManagerLoopProxy(functions); });

  FunctionPassManager first;
  first.addPass(SROAPass(SROAOptions::PreserveCFG));
  first.addPass(LoopSimplifyPass());
  FunctionPassManager passes;
  passes.addPass(EarlyCSEPass());
  passes.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()), /*UseMemorySSA=*/true));
  // Only so does it share a load among the guarded rows of an edge.
  passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  passes.addPass(SimplifyCFGPass());
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    first.run(function, functions);
    if (hoist_divisions(function, functions.getResult<LoopAnalysis>(function)))
      functions.invalidate(function, PreservedAnalyses::allInSet<CFGAnalyses>());
    passes.run(function, functions);
    hide_counters(functions.getResult<LoopAnalysis>(function));
    hide_long_sums(function, functions.getResult<LoopAnalysis>(function));
    hide_quotients(function);
    cut_long_blocks(function);
  }
}

}  // namespace texc::codegen
