// A system may hide a feature that its CPU's name implies.

#include <gtest/gtest.h>

#include "driver/cpu_compilation.h"
#include "runtime/cpu_features.h"
#include "support/from_c.h"
#include "texc/program.h"

namespace texc::test {
namespace {

std::string assembly_for(const codegen::Machine& machine) {
  // NEON has no product of 64-bit integers, so LLVM turns to SVE for it.
  const Program program =
      parse_program("placeholder A: int64[64]\ncompute B[i: 64] = A[i] * A[i]\noutput B");
  const PassObserver unobserved = [](std::string_view) {};
  driver::ScheduledProgram scheduled({program.inputs, program.outputs}, {}, machine.target(),
                                     unobserved);
  lowering::simplify_loops(scheduled.loops, unobserved);
  lowering::lower_to_vectors(scheduled.loops, machine.target(), unobserved);
  return machine.compile({&scheduled.loops}, codegen::Machine::Output::Assembly, unobserved);
}

TEST(HiddenFeatures, SveIsNotEmittedForTheNameAlone) {
  if (!can_run_aarch64()) GTEST_SKIP() << "it needs a texc that compiles for AArch64";
  codegen::Machine machine("neoverse-v2", 1, aarch64);
  EXPECT_NE(assembly_for(machine).find("\tz"), std::string::npos);
  const std::string before = machine.identity();

  machine.disable({"sve"});
  EXPECT_EQ(assembly_for(codegen::Machine(machine)).find("\tz"), std::string::npos);
  EXPECT_NE(machine.identity(), before);
  for (const std::string& feature : machine.features()) EXPECT_FALSE(feature.starts_with("sve"));
}

TEST(HiddenFeatures, ThisMachineHasAllThatItsCodeMayUse) {
  EXPECT_EQ(runtime::missing_features(codegen::Machine("", 1).features()),
            std::vector<std::string>());
}

}  // namespace
}  // namespace texc::test
