// An operator called on buffers.
//
// Two caches serve it. The first holds an `Instance` for each signature and set of numbers, so that
// a repeated call defines nothing. The second holds a kernel for each program, which instances that
// differ only in their numbers share.

#include <algorithm>
#include <map>
#include <mutex>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "driver/signature_of.h"
#include "driver/stored/program_format.h"
#include "ops/apply.h"
#include "ops/arguments.h"
#include "ops/call_signature.h"
#include "ops/lift_numbers.h"
#include "ops/recently_used.h"
#include "runtime/binding.h"
#include "runtime/cuda/capture.h"
#include "runtime/cuda/queue.h"
#include "runtime/dense_arguments.h"
#include "runtime/outputs.h"
#include "texc/cuda.h"
#include "texc/kernel.h"

namespace texc {
namespace {

using Views = std::span<const View>;

/// Of each cache. A whole network has some tens of signatures, as its sizes are symbolic.
constexpr std::size_t cache_capacity = 256;

/// The values of the inputs that `lift_numbers` adds. They are copied to each GPU once.
class Numbers {
 public:
  explicit Numbers(std::vector<Array> on_host) : on_host_(std::move(on_host)) {}

  const std::vector<Array>& on_host() const { return on_host_; }
  const std::vector<Array>& on_gpu(int ordinal) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = on_gpus_.find(ordinal); found != on_gpus_.end()) return found->second;
    const cuda::DeviceScope there(ordinal);
    std::vector<Array> copies;
    copies.reserve(on_host_.size());
    for (const Array& number : on_host_) copies.push_back(cuda::to_device(number));
    return on_gpus_.emplace(ordinal, std::move(copies)).first->second;
  }

 private:
  std::vector<Array> on_host_;
  std::mutex mutex_;
  std::map<int, std::vector<Array>> on_gpus_;
};

/// An operator made ready for one signature.
struct Instance {
  ir::OperatorCallPtr record;
  runtime::Signature signature;
  std::shared_ptr<const Kernel> kernel;  ///< Null if the operator brings an implementation.
  std::shared_ptr<Numbers> numbers;      ///< Null if there are none.
};

/// Never destroyed, so that threads may still call operators while the process ends.
template <typename T>
ops::RecentlyUsed<T>& cache_of() {
  static auto* const cache = new ops::RecentlyUsed<T>(cache_capacity);
  return *cache;
}

Instance instantiate(const ir::OperatorCallPtr& record, Device device) {
  const Operator& op = *record->op;
  const ir::Graph defined(record->inputs, ops::define_results(record));
  Instance instance{record, driver::signature_of(defined, {})};
  instance.signature.device = device;
  if (op.implementations.contains(device)) return instance;

  BuildOptions options{.target = device, .savable = false};
  if (const auto own = op.schedules.find(device); own != op.schedules.end()) {
    options.schedule = own->second(Call(record));
  }
  // Programs are compared in their stored form, which one with an extern stage lacks.
  if (!stored::obstacle_to_storing(defined).empty()) {
    instance.kernel = std::make_shared<Kernel>(build(defined.inputs, defined.outputs, options));
    return instance;
  }
  ops::LiftedProgram lifted = ops::lift_numbers(defined, *record);
  const ir::Graph& graph = lifted.graph;
  instance.kernel = cache_of<Kernel>().obtain(stored::encode_program(graph, options).digest(), [&] {
    return build(graph.inputs, graph.outputs, options);
  });
  if (!lifted.numbers.empty())
    instance.numbers = std::make_shared<Numbers>(std::move(lifted.numbers));
  return instance;
}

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

class BufferCall {
 public:
  BufferCall(std::string_view op, Views inputs, Views outputs, const Attributes& attributes)
      : op_(find_operator(op)),
        inputs_(inputs),
        attributes_(ops::bind_attributes(op_, attributes)),
        device_(device_of(op_, inputs, outputs)) {
    const ops::CallSignature signature(op_, inputs, attributes_);
    const std::string key = signature.key() + (device_ == Device::Cpu ? " cpu" : " cuda");
    instance_ = cache_of<Instance>().obtain(key, [&] {
      return entry_point([&] { return instantiate(signature.symbolic_call(), device_); });
    });
    sizes_ = signature.sizes_for(instance_->signature);
    if (instance_->numbers) add_numbers(outputs);
  }

  void operator()(Views outputs) const {
    if (instance_->kernel) {
      if (instance_->signature.computes_sizes())
        fail("{} cannot write into given arrays, as the data decides their shapes", op_.name);
      (*instance_->kernel)(inputs_, outputs, sizes_);
      return;
    }
    const runtime::Binding checked(instance_->signature, inputs_, outputs, sizes_);
    if (device_ != Device::Cpu && !(runtime::all_dense(inputs_) && runtime::all_dense(outputs))) {
      fail("{} needs dense buffers on CUDA", op_.name);
    }
    const Call call(std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{&op_, instance_->record->inputs, attributes_, instance_->record->names}));
    runtime::with_dense_arguments(inputs_, outputs, [&](Views in, Views out) {
      op_.implementations.at(device_)(call, in, out);
    });
  }

  std::vector<Array> run() const {
    if (instance_->kernel) return instance_->kernel->run(inputs_, sizes_);
    std::vector<Array> results = new_outputs();
    (*this)(std::vector<View>(results.begin(), results.end()));
    return results;
  }

 private:
  void add_numbers(Views outputs) {
    const std::vector<Array>& numbers =
        device_ == Device::Cpu ? instance_->numbers->on_host() : numbers_on_gpu(outputs);
    with_numbers_.reserve(inputs_.size() + numbers.size());
    with_numbers_.assign(inputs_.begin(), inputs_.end());
    with_numbers_.insert(with_numbers_.end(), numbers.begin(), numbers.end());
    inputs_ = with_numbers_;
  }

  const std::vector<Array>& numbers_on_gpu(Views outputs) const {
    runtime::cuda::Placement placement;
    for (const View& input : inputs_) placement.add(input, "an input");
    for (const View& output : outputs) placement.add(output, "an output");
    const runtime::cuda::Queue queue(placement.ordinal());
    // A CUDA graph reads them at each replay, by when the cache may have dropped them.
    if (queue.graph() != nullptr) runtime::cuda::keep_for_graph(queue.graph(), instance_->numbers);
    return instance_->numbers->on_gpu(placement.ordinal());
  }

  std::vector<Array> new_outputs() const {
    const runtime::Binding binding(instance_->signature, inputs_, sizes_);
    const auto allocate = [&](DType dtype, List<std::int64_t> shape) {
      if (device_ == Device::Cpu) return Array(dtype, shape);
      const cuda::DeviceScope beside_inputs(cuda::device_of(inputs_.front()));
      return cuda::allocate(dtype, shape);
    };
    runtime::Outputs outputs(instance_->signature, binding, inputs_, allocate);
    outputs.place_all();
    return std::move(outputs).finish(copy_elements);
  }

  const Operator& op_;
  Views inputs_;  ///< The caller's, or `with_numbers_`.
  std::vector<View> with_numbers_;
  std::vector<Attribute> attributes_;
  Device device_;
  std::shared_ptr<const Instance> instance_;
  Sizes sizes_;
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
