// From a program to a model: from the outputs back, each tensor by the saver of the operator that
// made it, or else from its stage.

#include <algorithm>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/fill_in.h"
#include "frontend/known_names.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/model_file.h"
#include "frontend/onnx/save/expression_writer.h"
#include "frontend/onnx/save/loop_writer.h"
#include "frontend/onnx/save/savers.h"
#include "frontend/onnx/save/write_stage.h"
#include "ir/graph.h"
#include "ir/sizes.h"

namespace texc {
namespace onnx_io {
namespace {

ir::Substitution fixed_sizes(const ir::Graph& graph, const Sizes& sizes) {
  const Names known = graph.size_names();
  ir::Substitution values;
  for (const auto& [name, value] : sizes) {
    expect_known(name, known, "size");
    if (value < 0) fail("the size {} cannot be negative, but is {}", name, value);
    const Expr& size = graph.sizes[std::ranges::find(known, name) - known.begin()];
    if (ir::is_computed_size(size))
      fail("the size {} comes from data, so it cannot be fixed", name);
    values[size] = ir::make_index(value);
  }
  return values;
}

/// The calls that have `tensor` among their results, outermost first.
std::vector<ir::OperatorCallPtr> calls_giving(const Tensor& tensor) {
  const auto is_it = [&](const ir::OperatorCall::Result& result) {
    return result.stage.lock() == tensor.stage() && result.output == tensor.output();
  };
  std::vector<ir::OperatorCallPtr> calls;
  for (ir::OperatorCallPtr call = tensor.stage()->call; call != nullptr; call = call->outer) {
    if (call->op != nullptr && std::ranges::any_of(call->results, is_it)) {
      calls.insert(calls.begin(), call);
    }
  }
  return calls;
}

class ProgramSaver {
 public:
  ProgramSaver(const Program& program, const Sizes& sizes)
      : program_(program.inputs, program.outputs),
        writer_(graph_, fixed_sizes(program_, sizes)),
        loops_(program_, writer_, std::bind_front(&ProgramSaver::info, this)) {}

  /// The model points into this saver.
  Model save() {
    check_sizes();
    std::vector<ValueInfo> inputs;
    std::vector<ValueInfo> outputs;
    for (const Tensor& x : program_.inputs) inputs.push_back(info(graph_.declare_input(x), x));
    for (const Tensor& x : program_.outputs) outputs.push_back(info(graph_.declare_output(x), x));
    writer_.solve_sizes(program_.inputs);
    while (const std::optional<Tensor> tensor = graph_.next_pending()) {
      try {
        save(*tensor);
      } catch (const Error& error) {
        throw Error(fmt::format("cannot export the stage {}: {}", tensor->name(), error.message()),
                    error.note(), tensor->stage()->location);
      }
    }
    return graph_.finish(std::move(inputs), std::move(outputs));
  }

 private:
  /// A model cannot state requirements, but the sizes that are fixed must meet them.
  void check_sizes() {
    for (const ir::Requirement& requirement : ir::requirements_of(program_.stages)) {
      if (!ir::is_const(writer_.fixed(requirement.condition), 0)) continue;
      Names values;
      for (const Expr& value : requirement.values)
        values.push_back(to_string(writer_.fixed(value)));
      throw Error(fill_in(requirement.message, values));
    }
    for (const ir::StagePtr& stage : program_.stages) {
      for (const Expr& extent : stage->shape) {
        const std::int64_t value = to_integer(writer_.fixed(extent)).value_or(0);
        if (value >= 0) continue;
        throw Error(fmt::format("{} has the negative extent {}", stage->name(), value), {},
                    stage->location);
      }
    }
  }

  ValueInfo info(std::string name, const Tensor& tensor) {
    std::vector<ValueInfo::Extent> shape;
    for (const Expr& extent : tensor.shape()) {
      const Expr size = writer_.fixed(extent);
      const std::string text = size->op == ir::Op::Var
                                   ? program_.size_names()[ir::position(program_.sizes, size)]
                                   : ir::size_printer(program_)(size);
      shape.push_back(ir::is_const(size) ? ValueInfo::Extent(size->value) : text);
    }
    return {std::move(name), true, element_type_of(tensor.dtype()), shape};
  }

  void save(const Tensor& tensor) {
    if (loops_.handles(tensor.stage().get())) return loops_.write(tensor);
    if (!save_call(tensor)) graph_.define(tensor, write_stage(writer_, tensor));
  }

  bool save_call(const Tensor& tensor) {
    OnnxGraph graph(writer_);
    const auto is_in_loop = [&](const ir::OperatorCall::Result& result) {
      return loops_.handles(result.stage.lock().get());
    };
    for (const ir::OperatorCallPtr& call : calls_giving(tensor)) {
      if (std::ranges::any_of(call->results, is_in_loop)) continue;
      const std::shared_ptr<const OnnxSaver> saver = find_saver(call->op->name);
      const Names values = saver != nullptr ? saver->save(Call(call), graph) : Names();
      if (values.empty()) continue;
      if (values.size() != call->results.size()) {
        fail("{} has {}, but its saver gives {}", call->op->name,
             counted(call->results.size(), "result", "results"), values.size());
      }
      for (std::size_t i = 0; i < values.size(); ++i) {
        const auto& [stage, output] = call->results[i];
        if (const ir::StagePtr alive = stage.lock()) graph_.define({alive, output}, values[i]);
      }
      return true;
    }
    return false;
  }

  const ir::Graph program_;
  GraphBuilder graph_;
  ExpressionWriter writer_;
  LoopWriter loops_;
};

}  // namespace
}  // namespace onnx_io

void save_onnx(const std::string& path, const Program& program, const Sizes& sizes) {
  entry_point([&] {
    onnx_io::ProgramSaver saver(program, sizes);
    onnx_io::write_model(path, saver.save());
  });
}

std::string serialize_onnx(const Program& program, const Sizes& sizes) {
  return entry_point([&] {
    onnx_io::ProgramSaver saver(program, sizes);
    const onnx_io::Encoding encoding = onnx_io::encode_model(saver.save());
    if (encoding.size() > onnx_io::max_model_bytes) {
      throw Error("the model is larger than the 2 GB that one ONNX file can hold", "use save_onnx");
    }
    std::string bytes;
    bytes.reserve(encoding.size());
    for (const std::string_view piece : encoding.pieces()) bytes += piece;
    return bytes;
  });
}

}  // namespace texc
