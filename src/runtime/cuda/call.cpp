#include "runtime/cuda/call.h"

#include <algorithm>
#include <thread>

#include "base/byte_count.h"
#include "base/small_buffer.h"
#include "runtime/cuda/capture.h"
#include "runtime/cuda/copy.h"
#include "runtime/cuda/launch.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/module.h"
#include "runtime/outputs.h"

namespace texc::runtime::cuda {
namespace {

using Views = std::span<const View>;

/// Enough for all but whole models, whose calls do not notice an allocation.
constexpr std::size_t inline_count = 64;

/// The values of a program's terms in one call. An overflow is an error only where a step uses it.
class Values {
 public:
  Values(const Program& program, const Signature& signature, const std::int64_t* sizes)
      : signature_(signature), terms_(program.terms), values_(terms_.size()) {
    evaluate_at(sizes);
  }

  void evaluate_at(const std::int64_t* sizes) {
    std::copy_n(sizes, signature_.sizes.size(), values_.data());
    for (std::size_t t = signature_.sizes.size(); t < terms_.size(); ++t)
      values_[t] = value_of(terms_[t]);
  }

  std::int64_t operator[](Formula formula) const {
    if (!values_[formula]) fail_overflow();
    return *values_[formula];
  }

 private:
  std::optional<std::int64_t> value_of(const Term& term) const {
    if (term.op == Term::Op::Constant) return term.constant;
    const auto& a = values_[term.operands[0]];
    const auto& b = values_[term.operands[1]];
    const auto& c = values_[term.operands[2]];
    if (a && term.op == Term::Op::Select) return *a != 0 ? b : c;
    return a && b && c ? evaluate(term, *a, *b, *c) : std::nullopt;
  }

  [[noreturn]] void fail_overflow() const {
    std::vector<std::string> sizes;
    for (std::size_t s = 0; s < signature_.sizes.size(); ++s) {
      sizes.push_back(fmt::format("{} is {}", signature_.sizes[s].name, *values_[s]));
    }
    fail("the size of an intermediate tensor or a loop overflows int64{}",
         sizes.empty() ? "" : ", where " + listed(sizes, "and"));
  }

  const Signature& signature_;
  const std::vector<Term>& terms_;
  SmallBuffer<std::optional<std::int64_t>, 2 * inline_count> values_;
};

/// Whether device functions can take the view's own memory.
bool is_direct(const View& view) {
  return view.size() == 0 || (view.dense() && address_of(view.data()) % argument_alignment == 0);
}

bool asserts() {
  return ThreadSettings::of_this_thread().call.on_fault == texc::cuda::OnFault::Assert;
}

/// A graph replays the device's work alone, with no host to run a function or to report a fault.
void prepare_capture(const Executable& executable, const Queue& queue) {
  if (!executable.code.host_calls.empty()) queue.refuse_capture("a kernel with an extern stage");
  if (executable.signature.computes_sizes()) queue.refuse_capture("a kernel that computes a size");
  if (!executable.cuda->messages()->empty() && !asserts()) {
    queue.refuse_capture("a kernel that checks its indices and reports to the caller",
                         "make a bad index a device assertion, with cuda::OnFault::Assert");
  }
  keep_for_graph(queue.graph(), executable.cuda);
}

class Call {
 public:
  Call(const Executable& executable, Binding& binding, Outputs& outputs, const Queue& queue)
      : code_(executable.code),
        binding_(binding),
        outputs_(outputs),
        first_output_(executable.signature.inputs.size()),
        size_count_(executable.signature.sizes.size()),
        module_(*executable.cuda),
        loaded_(module_.on(queue, code_.constants)),
        queue_(queue),
        values_(module_.program(), executable.signature, binding.sizes()),
        buffers_(executable.signature.inputs.size() + executable.signature.outputs.size() +
                 code_.constants.size() + module_.program().scratch_buffers) {}

  void run(Views inputs) {
    Buffer* next = buffers_.data();
    for (const View& input : inputs) {
      const Address address = place(*next++, input);
      if (is_direct(input)) continue;
      copy_on_device(queue_, input, view_at(address, input.dtype(), input.shape()));
    }
    place_outputs();
    const std::size_t arguments = inputs.size() + outputs_.size();
    for (const auto& [id, constant] : loaded_.constants) place(buffers_[id], constant);

    if (!may_replay(arguments)) {
      perform_steps();
    } else if (Replays::Key key = key_of_call(arguments); !replay(key)) {
      perform_steps();
      loaded_.replays.note(std::move(key), most_scratch_bytes_);
    }
    assert_no_fault();
    for (const auto& [address, output] : copies_)
      copy_on_device(queue_, view_at(address, output.dtype(), output.shape()), output);
  }

 private:
  struct Buffer {
    Address address = 0;
    std::size_t bytes = 0;
    Temporary memory;  ///< Unless it is the caller's or the module's.
  };

  void perform_steps() {
    const std::vector<Step>& steps = module_.program().steps;
    for (step_ = 0; step_ < steps.size(); ++step_) {
      if (values_[steps[step_].when] == 0) continue;
      std::visit([this](const auto& action) { perform(action); }, steps[step_].action);
    }
  }

  bool may_replay(std::size_t arguments) const {
    const auto is_copied = [](const Buffer& buffer) { return buffer.memory.address() != 0; };
    return module_.suits_graph() && queue_.graph() == nullptr && !code_.on_probe &&
           std::none_of(buffers_.data(), buffers_.data() + arguments, is_copied);
  }

  Replays::Key key_of_call(std::size_t arguments) const {
    Replays::Key key(binding_.sizes(), binding_.sizes() + size_count_);
    for (std::size_t i = 0; i < arguments; ++i) key.push_back(buffers_[i].address);
    // A failed check belongs to the thread and the stream of its call.
    if (!module_.messages()->empty())
      key.insert(key.end(), {std::hash<std::thread::id>()(std::this_thread::get_id()),
                             address_of(queue_.stream()), asserts() ? 1U : 0U});
    return key;
  }

  bool replay(const Replays::Key& key) {
    return loaded_.replays.replay(queue_, key, [&](Recording& recording) {
      recording_ = &recording;
      if (!module_.messages()->empty()) record_for_faults();
      if (!recording.is_complete()) perform_steps();
    });
  }

  Address allocate(Buffer& buffer, std::size_t bytes) {
    if (recording_ != nullptr) return buffer.address = recording_->allocate(queue_, bytes);
    scratch_bytes_ += buffer.bytes = bytes;
    most_scratch_bytes_ = std::max(most_scratch_bytes_, scratch_bytes_);
    buffer.memory = Temporary(queue_, bytes);
    return buffer.address = buffer.memory.address();
  }

  Address place(Buffer& buffer, const View& view) {
    if (!is_direct(view)) return allocate(buffer, byte_count(view));
    return buffer.address = view.size() == 0 ? 0 : address_of(view.data());
  }

  void place_outputs() {
    outputs_.place([&](std::size_t output, const View& view) {
      const Address address = place(buffers_[first_output_ + output], view);
      if (!is_direct(view)) copies_.emplace_back(address, view);
    });
  }

  Address record_for_faults() {
    if (!asserts())
      return fault_record(queue_, module_.messages(),
                          recording_ != nullptr ? &recording_->fault() : nullptr);
    unchecked_ = &loaded_.assertion.value();
    return unchecked_->record();
  }

  void assert_no_fault() {
    if (unchecked_ != nullptr) std::exchange(unchecked_, nullptr)->check(queue_);
  }

  void perform(const Launch& launch) {
    prepare_launch(
        launch, loaded_.functions[step_], queue_.gpu(),
        [&](Formula formula) { return values_[formula]; },
        [&](BufferId id) { return buffers_[id].address; }, [&] { return record_for_faults(); },
        [&](const KernelNode& node) {
          recording_ != nullptr ? recording_->add(node) : enqueue(queue_, node);
        });
  }

  void perform(const Allocate& allocation) {
    const std::int64_t bytes = std::max<std::int64_t>(values_[allocation.bytes], 0);
    const Address address =
        allocate(buffers_[allocation.buffer], static_cast<std::size_t>(bytes) + scratch_alignment);
    if (!allocation.is_zeroed || bytes == 0) return;
    recording_ != nullptr ? recording_->add_zeros(address, bytes)
                          : driver().fill(address, 0, bytes, queue_.stream());
  }

  void perform(const Release& release) {
    Buffer& buffer = buffers_[release.buffer];
    if (recording_ != nullptr) recording_->release(buffer.address);
    scratch_bytes_ -= buffer.bytes;
    buffer = {};
  }

  void perform(const Probe& probe) const {
    if (code_.on_probe) code_.on_probe(probe.step);
  }

  void perform(const TakeSize& step) {
    assert_no_fault();
    synchronize(queue_);
    std::int64_t value = 0;
    download(queue_, view_at(buffers_[step.buffer].address, Int64, {}), view(&value, {}));
    binding_.take_computed_size(step.size, value);
    values_.evaluate_at(binding_.sizes());
    place_outputs();
  }

  void perform(const CallHost& step) {
    const HostCall& call = code_.host_calls[step.function];
    auto buffer = step.buffers.begin();
    auto extent = step.extents.begin();
    const auto on_device = [&](const std::vector<HostCall::Argument>& arguments) {
      std::vector<View> views;
      for (const auto& [dtype, rank] : arguments) {
        std::vector<std::int64_t> shape(rank);
        for (std::int64_t& length : shape) length = values_[*extent++];
        views.push_back(view_at(buffers_[*buffer++].address, dtype, shape));
      }
      return views;
    };
    const std::vector<View> sources = on_device(call.inputs);
    const std::vector<View> targets = on_device(call.outputs);

    // The function must not see what a failed launch left behind.
    assert_no_fault();
    synchronize(queue_);
    std::vector<Array> arrays;
    std::vector<View> inputs;
    std::vector<View> outputs;
    for (const View& source : sources) {
      const Array& array = arrays.emplace_back(source.dtype(), source.shape());
      download(queue_, source, array);
      inputs.emplace_back(static_cast<const void*>(array.data()), array.dtype(), array.shape());
    }
    for (const View& target : targets) {
      outputs.push_back(arrays.emplace_back(target.dtype(), target.shape()));
    }
    {
      // The function may make another context current.
      const ContextScope scope(queue_.gpu().context());
      call.function(inputs, outputs);
    }
    for (std::size_t i = 0; i < targets.size(); ++i) upload(queue_, outputs[i], targets[i]);
  }

  void perform(const Signature::Condition& condition) const {
    if (values_[condition.holds] != 0) return;
    throw Error(condition.text([&](Formula value) { return values_[value]; }));
  }

  const Code& code_;
  Binding& binding_;
  Outputs& outputs_;
  std::size_t first_output_;
  std::size_t size_count_;
  /// The outputs that are computed elsewhere first.
  std::vector<std::pair<Address, View>> copies_;
  const Module& module_;
  const Module::Loaded& loaded_;
  const Queue& queue_;
  Values values_;
  SmallBuffer<Buffer, inline_count> buffers_;
  std::size_t step_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::size_t most_scratch_bytes_ = 0;
  Recording* recording_ = nullptr;  ///< If set, the steps go there and not to the queue.
  /// Set while a launch may have recorded a fault in it that nothing has looked at.
  const Assertion* unchecked_ = nullptr;
};

int ordinal_of_call(const Signature& signature, Views inputs, Views outputs) {
  Placement placement;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    placement.add(inputs[i], signature.inputs[i].name);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    placement.add(outputs[i], signature.outputs[i].name);
  }
  return placement.ordinal();
}

}  // namespace

void call(const Executable& executable, Binding& binding, Views inputs, Views outputs) {
  const Queue queue(ordinal_of_call(executable.signature, inputs, outputs));
  if (queue.graph() != nullptr) prepare_capture(executable, queue);
  Outputs places(executable.signature, binding, outputs);
  Call(executable, binding, places, queue).run(inputs);
}

std::vector<Array> call(const Executable& executable, Binding& binding, Views inputs) {
  const Queue queue(ordinal_of_call(executable.signature, inputs, {}));
  queue.refuse_capture("a call that makes its own outputs", "pass the outputs to the call");
  Outputs outputs(executable.signature, binding, inputs,
                  [&](DType dtype, List<std::int64_t> shape) {
                    return new_array_in_order(queue, dtype, shape);
                  });
  Call(executable, binding, outputs, queue).run(inputs);
  return std::move(outputs).finish(
      [&](const View& from, const View& to) { copy_on_device(queue, from, to); });
}

}  // namespace texc::runtime::cuda
