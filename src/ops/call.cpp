// An operator called on buffers.

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/size_limits.h"
#include "codegen/signature_of.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "ops/apply.h"
#include "ops/arguments.h"
#include "runtime/binding.h"
#include "runtime/dense_arguments.h"
#include "texc/cuda.h"
#include "texc/kernel.h"

namespace texc {
namespace {

using Kind = Operator::Parameter::Kind;
using Views = std::span<const View>;

/// Extents up to this are compiled in: 1 broadcasts, and filters are this small. Larger ones stay
/// symbolic, so that data of changing sizes needs no new code.
constexpr std::int64_t max_fixed_extent = 7;

/// An operator made ready for one signature.
struct Instance {
  std::mutex mutex;
  bool ready = false;
  ir::OperatorCallPtr record;
  runtime::Signature signature;
  std::optional<Kernel> kernel;  ///< None if the operator brings an implementation.
};

Device device_of(const Operator& op, Views inputs, Views outputs) {
  std::optional<Device> device;
  for (const Views views : {inputs, outputs}) {
    for (const View& view : views) {
      if (device.value_or(view.device()) != view.device()) {
        throw Error(fmt::format("{} is given buffers on both the CPU and CUDA", op.name),
                    "copy them to one device first");
      }
      device = view.device();
    }
  }
  return device.value_or(Device::Cpu);
}

/// What the text of a number leaves out: 0.1 prints alike as a literal and as a `float32`.
std::string types_in(const Attribute& number) {
  std::string types;
  if (const auto* e = std::get_if<Expr>(&number.value); e != nullptr && !ir::is_literal(*e)) {
    ir::visit({*e}, [&](const Expr& part) { types += to_string(part.dtype()); });
  }
  return types;
}

class BufferCall {
 public:
  BufferCall(std::string_view op, Views inputs, Views outputs, const Attributes& attributes)
      : op_(find_operator(op)),
        inputs_(inputs),
        names_(ops::input_names(op_, inputs.size())),
        attributes_(ops::bind_attributes(op_, attributes)),
        device_(device_of(op_, inputs, outputs)),
        instance_(instance()) {}

  void operator()(Views outputs) const {
    if (instance_.kernel) return (*instance_.kernel)(inputs_, outputs, sizes());
    const runtime::Binding checked(instance_.signature, inputs_, outputs, sizes());
    if (device_ != Device::Cpu && !(runtime::all_dense(inputs_) && runtime::all_dense(outputs))) {
      fail("{} needs dense buffers on CUDA", op_.name);
    }
    const Call call(std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{&op_, instance_.record->inputs, attributes_, instance_.record->names}));
    runtime::with_dense_arguments(inputs_, outputs, [&](Views in, Views out) {
      op_.implementations.at(device_)(call, in, out);
    });
  }

  std::vector<Array> run() const {
    if (instance_.kernel) return instance_.kernel->run(inputs_, sizes());
    std::vector<Array> results = new_outputs();
    (*this)(std::vector<View>(results.begin(), results.end()));
    return results;
  }

 private:
  std::vector<Array> new_outputs() const {
    const runtime::Binding binding(instance_.signature, inputs_, sizes());
    if (device_ == Device::Cpu) return binding.new_outputs();
    const cuda::DeviceScope beside_inputs(cuda::device_of(inputs_.front()));
    std::vector<Array> arrays;
    for (const runtime::Signature::Parameter& output : instance_.signature.outputs) {
      arrays.push_back(cuda::allocate(output.dtype, binding.shape_of(output)));
    }
    return arrays;
  }

  /// Equal values share one symbolic size. Returns its position, or nothing for a fixed extent.
  std::optional<std::size_t> symbol_for(std::int64_t value) {
    if (value <= max_fixed_extent || value > max_size) return std::nullopt;
    const auto at = static_cast<std::size_t>(std::ranges::find(symbols_, value) - symbols_.begin());
    if (at == symbols_.size()) symbols_.push_back(value);
    return at;
  }

  static std::string symbol_name(std::size_t position) { return fmt::format("size{}", position); }

  std::string extent_key(std::int64_t value) {
    const std::optional<std::size_t> symbol = symbol_for(value);
    return (symbol ? symbol_name(*symbol) : std::to_string(value)) + ",";
  }

  /// The attributes, with `f` applied to each constant that may be a size.
  std::vector<Attribute> map_sizes(const std::function<Expr(std::int64_t)>& f) const {
    std::vector<Attribute> result = attributes_;
    const auto map = [&](Expr& e) { e = ir::is_const(e) ? f(e->value) : e; };
    for (std::size_t i = 0; i < result.size(); ++i) {
      const Kind kind = op_.attributes[i].kind;
      if (kind != Kind::Size && kind != Kind::Sizes) continue;
      if (auto* size = std::get_if<Expr>(&result[i].value)) map(*size);
      if (auto* list = std::get_if<Shape>(&result[i].value)) std::ranges::for_each(*list, map);
    }
    return result;
  }

  std::string key() {
    std::string text = fmt::format("{} {}", op_.name, static_cast<int>(device_));
    for (const View& input : inputs_) {
      text += fmt::format(" {} ", to_string(input.dtype()));
      for (const std::int64_t extent : input.shape()) text += extent_key(extent);
    }
    text += ';';
    const auto into_key = [&](std::int64_t value) {
      text += extent_key(value);
      return Expr(0);
    };
    for (const Attribute& attribute : map_sizes(into_key)) text += ops::describe(attribute) + ';';
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
      if (op_.attributes[i].kind == Kind::Number) text += types_in(attributes_[i]) + ';';
    }
    return text;
  }

  const Instance& instance() {
    // Never destroyed, so that threads may still call operators while the process ends.
    static auto* const instances = new std::unordered_map<std::string, Instance>;
    static std::mutex mutex;
    const std::string signature = key();
    std::unique_lock table_lock(mutex);
    Instance& found = (*instances)[signature];
    table_lock.unlock();

    const std::scoped_lock lock(found.mutex);
    if (!found.ready) prepare(found);
    return found;
  }

  void prepare(Instance& instance) {
    std::vector<Expr> variables;
    variables.reserve(symbols_.size());
    for (std::size_t i = 0; i < symbols_.size(); ++i) variables.push_back(var(symbol_name(i)));
    const auto extent = [&](std::int64_t value) {
      const std::optional<std::size_t> symbol = symbol_for(value);
      return symbol ? variables[*symbol] : ir::make_index(value);
    };
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      Shape shape;
      for (const std::int64_t value : inputs_[i].shape()) shape.push_back(extent(value));
      inputs.push_back(placeholder(shape, inputs_[i].dtype(), names_[i]));
    }
    instance.record = std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{&op_, inputs, map_sizes(extent), {op_.name}});
    const std::vector<Tensor> outputs = ops::define_results(instance.record);
    instance.signature = codegen::signature_of(ir::Graph(inputs, outputs), {});
    instance.signature.device = device_;

    if (!op_.implementations.contains(device_)) {
      BuildOptions options{.target = device_};
      if (const auto own = op_.schedules.find(device_); own != op_.schedules.end()) {
        options.schedule = own->second(Call(instance.record));
      }
      instance.kernel = build(inputs, outputs, options);
    }
    instance.ready = true;
  }

  /// The values of the symbolic sizes that the definition uses.
  Sizes sizes() const {
    Sizes values;
    const auto& used = instance_.signature.sizes;
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const std::string name = symbol_name(i);
      if (std::ranges::count(used, name, &runtime::Signature::Size::name) > 0) {
        values.emplace(name, symbols_[i]);
      }
    }
    return values;
  }

  const Operator& op_;
  Views inputs_;
  std::vector<std::string> names_;
  std::vector<Attribute> attributes_;
  Device device_;
  std::vector<std::int64_t> symbols_;  ///< The value of each symbolic size.
  const Instance& instance_;
};

}  // namespace

void call_operator(std::string_view op, List<View> inputs, List<View> outputs,
                   const Attributes& attributes) {
  reporting_memory([&] { BufferCall(op, inputs, outputs, attributes)(outputs); });
}

std::vector<Array> run_operator(std::string_view op, List<View> inputs,
                                const Attributes& attributes) {
  return reporting_memory([&] { return BufferCall(op, inputs, {}, attributes).run(); });
}

}  // namespace texc
