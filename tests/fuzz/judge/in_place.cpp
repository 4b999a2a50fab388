#include "fuzz/judge/in_place.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/judge/fault.h"
#include "ir/graph.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

using ir::StageKind;

bool is_same(const Tensor& a, const Tensor& b) {
  return a.stage() == b.stage() && a.output() == b.output();
}

std::vector<Expr> reads_of(const Tensor& tensor, const ir::Stage& reader) {
  std::vector<Expr> reads = ir::collect(reader.expressions(), ir::Op::Read);
  std::erase_if(reads, [&](const Expr& read) { return !is_same(ir::tensor_of(read), tensor); });
  return reads;
}

bool reduces(const ir::StagePtr& stage) {
  return std::ranges::any_of(stage->values, [](const Expr& e) { return e->reduces; });
}

/// Whether only `output` uses `input`, and each element of it only before it writes the same one:
/// as an elementwise stage does, or a scatter that updates it.
bool is_safe_in_place(const Trial& trial, const Tensor& output, const Tensor& input) {
  const ir::Stage& writer = *output.stage();
  if (writer.kind == StageKind::Update) return is_same(writer.operands[1], input);
  const bool may_differ = trial.options.sizes.empty() &&
                          !std::ranges::equal(input.shape(), output.shape(), ir::provably_equal);
  const auto is_input = [&](const Tensor& tensor) { return is_same(tensor, input); };
  const std::vector<Tensor>& outputs = trial.program.outputs;
  if (may_differ || writer.outputs.size() > 1 || std::ranges::any_of(outputs, is_input))
    return false;
  for (const ir::StagePtr& stage : ir::stages_behind(outputs)) {
    if (stage.get() != &writer && std::ranges::any_of(stage->inputs(), is_input)) return false;
  }

  if (writer.is_alias()) return false;
  const std::vector<Expr> reads = reads_of(input, writer);
  if (writer.kind == StageKind::Scatter) return is_input(writer.operands[0]) && reads.empty();
  const std::vector<Expr> element(writer.axes.begin(), writer.axes.end());
  const auto is_in_step = [&](const Expr& read) { return ir::same(read->operands, element); };
  // The parts of a complex result are written one after the other, and each needs both.
  if (is_complex(output.dtype())) return false;
  // A reduction may keep its running totals in the output, and an elementwise stage may absorb one.
  return writer.kind == StageKind::Compute && std::ranges::all_of(reads, is_in_step) &&
         std::ranges::none_of(ir::stages_behind({output}), reduces);
}

}  // namespace

std::ptrdiff_t shared_input(const Trial& trial) {
  const Tensor& output = trial.program.outputs.front();
  const std::vector<Tensor>& inputs = trial.program.inputs;
  const auto found = std::ranges::find_if(inputs, [&](const Tensor& input) {
    return input.dtype() == output.dtype() && trial.shape_of(input) == trial.shape_of(output);
  });
  return trial.is_in_place && found != inputs.end() ? found - inputs.begin() : -1;
}

bool is_about_sharing(const std::string& error) {
  return error.find(" overlap") != std::string::npos || error.ends_with(" at one address");
}

void check_refusal_in_place(const Trial& trial, const std::string& schedule, bool is_broadcast,
                            const std::string& error) {
  const std::ptrdiff_t shared = shared_input(trial);
  if (shared < 0) throw Fault("needless error: " + error);
  const Tensor& input = trial.program.inputs[shared];
  const Tensor& output = trial.program.outputs.front();
  const std::string reason =
      is_broadcast
          ? fmt::format("the strides of the output {} put several elements at one address",
                        output.name())
          : fmt::format("the output {} overlaps the input {}", output.name(), input.name());
  if (error != reason) throw Fault(fmt::format(R"(wrong error: "{}", not "{}")", error, reason));

  // A stage at a loop may read the input from within the output's loops, between its writes.

  if (!is_broadcast && is_safe_in_place(trial, output, input) &&
      schedule.find("compute_at ") == std::string::npos)
    throw Fault("needless refusal: " + error);
}

}  // namespace texc::fuzz
