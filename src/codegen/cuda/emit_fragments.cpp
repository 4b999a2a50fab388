// WMMA in inline PTX, since NVRTC does not come with the header that wraps it.

#include "base/diagnostics.h"
#include "codegen/cuda/emitter.h"

namespace texc::codegen::cuda {

using namespace ir;

namespace {

constexpr int total_registers = 8;

/// The operands of one `asm` statement, numbered as they are added.
class Operands {
 public:
  /// Adds `count` elements of an array, and returns them as a PTX vector.
  std::string vector(std::vector<std::string>& side, std::string_view constraint,
                     std::string_view array, int count) {
    std::vector<std::string> numbers;
    numbers.reserve(count);
    for (int i = 0; i < count; ++i)
      numbers.push_back(add(side, constraint, fmt::format("{}[{}]", array, i)));
    return "{" + join(numbers, ", ") + "}";
  }

  std::string add(std::vector<std::string>& side, std::string_view constraint,
                  std::string_view value) {
    side.push_back(fmt::format("\"{}\"({})", constraint, value));
    return fmt::format("%{}", outputs.size() + inputs.size() - 1);
  }

  std::string shared_address() {
    return "[" + add(inputs, "l", "__cvta_generic_to_shared(place)") + "]";
  }

  std::string function(std::string_view name, std::string_view parameters,
                       std::string_view instruction, const std::vector<std::string>& operands,
                       bool touches_memory) const {
    return fmt::format(
        "\n__device__ inline void {}({}) {{\n"
        "  asm volatile(\"{} \"\n      \"{};\"\n      : {}\n      : {}{});\n}}",
        name, parameters, instruction, join(operands, ", "), join(outputs, ", "),
        join(inputs, ", "), touches_memory ? "\n      : \"memory\"" : "");
  }

  /// All outputs must be added first.
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
};

std::string_view layout(const Expr& is_transposed) {
  return is_const(is_transposed, 1) ? "col" : "row";
}

}  // namespace

std::string Emitter::fragment_function(const Collective& collective) {
  const std::vector<Expr>& in = collective.operands;
  const std::string_view type = collective.dtype == Float16 ? "f16" : "bf16";
  const int factor_registers = collective.dtype == Float16 ? 8 : 4;
  Operands to;
  std::string name = "store_fragment";
  std::string definition;
  if (collective.kind == Collective::Kind::LoadFragment) {
    const char side = is_const(in[3], 1) ? 'b' : 'a';
    name = fmt::format("load_{}_{}_{}", side, layout(in[4]), type);
    definition = to.function(
        name, "uint32* fragment, const uint16* place, int stride",
        fmt::format("wmma.load.{}.sync.aligned.{}.m16n16k16.shared.{}", side, layout(in[4]), type),
        {to.vector(to.outputs, "=r", "fragment", factor_registers), to.shared_address(),
         to.add(to.inputs, "r", "stride")},
        true);
  } else if (collective.kind == Collective::Kind::MultiplyFragments) {
    name = fmt::format("multiply_{}_{}_{}", layout(in[3]), layout(in[4]), type);
    const std::string total = to.vector(to.outputs, "+f", "total", total_registers);
    definition =
        to.function(name, "float* total, const uint32* a, const uint32* b",
                    fmt::format("wmma.mma.sync.aligned.{}.{}.m16n16k16.f32{}.f32", layout(in[3]),
                                layout(in[4]), collective.dtype == Float16 ? "" : ".bf16.bf16"),
                    {total, to.vector(to.inputs, "r", "a", factor_registers),
                     to.vector(to.inputs, "r", "b", factor_registers), total},
                    false);
  } else {
    definition = to.function(
        name, "float* place, const float* total",
        "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32",
        {to.shared_address(), to.vector(to.inputs, "f", "total", total_registers), "16"}, true);
  }
  return source_.prelude.use(name, definition);
}

}  // namespace texc::codegen::cuda
