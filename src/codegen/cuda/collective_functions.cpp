#include "codegen/cuda/collective_functions.h"

#include "base/diagnostics.h"
#include "ir/matrix_instructions.h"

namespace texc::codegen::cuda {

using namespace ir;

namespace {

/// Defines a function of four totals, and then of the words of both factors.
std::string use_instruction(Prelude& prelude, const MatrixInstruction& instruction) {
  const std::int64_t right_words = instruction.depth / instruction.steps_per_word() / 4;
  std::vector<std::string> parameters;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  const auto add = [&](char letter, std::int64_t count) {
    std::vector<std::string> numbers;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string name = fmt::format("{}{}", letter, i);
      numbers.push_back(fmt::format("%{}", parameters.size()));
      if (letter == 'd') {
        parameters.push_back(fmt::format("{}& {}", type_name(instruction.total), name));
        outputs.push_back(
            fmt::format("\"+{}\"({})", is_float(instruction.total) ? 'f' : 'r', name));
        continue;
      }
      parameters.push_back("uint32 " + name);
      const std::string rounding = instruction.rounds_factors() ? prelude.use("to_tf32") : "";
      inputs.push_back(rounding.empty() ? fmt::format("\"r\"({})", name)
                                        : fmt::format("\"r\"({}({}))", rounding, name));
    }
    return "{" + join(numbers, ", ") + "}";
  };
  const std::string totals = add('d', 4);
  const std::string left = add('a', 2 * right_words);
  const std::string right = add('b', right_words);
  const std::string name =
      fmt::format("multiply_{}_{}", to_string(instruction.left), to_string(instruction.right));
  return prelude.use(name, fmt::format(R"(
__device__ inline void {}({}) {{
  asm volatile("{} "
      "{}, {}, {}, {};"
      : {}
      : {});
}})",
                                       name, join(parameters, ", "), instruction.name, totals, left,
                                       right, totals, join(outputs, ", "), join(inputs, ", ")));
}

}  // namespace

std::string function_for(Prelude& prelude, const Collective& collective) {
  using enum Collective::Kind;
  switch (collective.kind) {
    case Barrier: return "__syncthreads";
    case CommitCopies: return prelude.use("commit_copies");
    case AwaitCopies: return prelude.use("await_copies");
    case LoadMatrices: return prelude.use("load_matrices");
    case LoadTransposedMatrices: return prelude.use("load_transposed_matrices");
    case MultiplyMatrices: return use_instruction(prelude, *collective.instruction);
    case TakeTicket: return prelude.use("take_ticket");
    case Publish: return prelude.use("publish");
    case LookBack: return prelude.use("look_back");
  }
  bug("an unknown collective");
}

}  // namespace texc::codegen::cuda
