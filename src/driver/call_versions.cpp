#include "driver/call_versions.h"

#include <algorithm>

#include "base/byte_count.h"
#include "base/entry_point.h"
#include "driver/build.h"
#include "driver/stored/program_format.h"
#include "ir/walk.h"
#include "runtime/overlap.h"

namespace texc::driver {
namespace {

/// A size up to this leaves the vectors and the tiles of general code mostly empty.
constexpr std::int64_t largest_small_size = 16;
/// A row up to this long is still only a few vectors. It costs less, so the call must be larger.
constexpr std::int64_t longest_short_row = 64;
constexpr std::size_t least_bytes_for_rows = 1 << 20;
/// A smaller view is copied in a few microseconds.
constexpr std::size_t least_strided_bytes = 1 << 20;
/// With more stages, a first call would stall for longer than some tenths of a second.
constexpr std::ptrdiff_t most_stages = 32;
/// Each version may keep the constants in a form of its own.
constexpr std::size_t most_constant_bytes = 1 << 20;
constexpr std::size_t most_versions = 64;

/// Whether `version` allows each output that the call puts in an input's place.
bool allows_in_place(const runtime::Signature& version, const runtime::Signature& general,
                     List<View> inputs, List<View> outputs) {
  return std::ranges::all_of(general.in_place, [&](const std::pair<int, int>& pair) {
    return outputs[pair.first].data() != inputs[pair.second].data() ||
           std::ranges::count(version.in_place, pair) > 0;
  });
}

}  // namespace

std::shared_ptr<const CallVersions> CallVersions::of(const ir::Graph& graph,
                                                     const BuildOptions& options) {
  std::size_t constant_bytes = 0;
  for (const ir::StagePtr& stage : graph.stages)
    constant_bytes += stage->data ? byte_count(*stage->data) : 0;
  // A kernel that is not savable lets go of its constants.
  if (options.target != Device::Cpu || options.schedule || !graph.computed_sizes.empty() ||
      constant_bytes > (options.savable ? most_constant_bytes : 0) ||
      std::ssize(graph.stages) > most_stages || !stored::obstacle_to_storing(graph).empty())
    return nullptr;
  return std::make_shared<const CallVersions>(graph, options);
}

CallVersions::CallVersions(const ir::Graph& graph, const BuildOptions& options)
    : program_(stored::encode_program(graph, options)),
      uses_cache_(options.cache),
      is_reused_(reused_inputs(graph)) {
  std::vector<Expr> extents;
  std::vector<Expr> rows;
  for (const std::vector<Tensor>* arguments : {&graph.inputs, &graph.outputs}) {
    for (const Tensor& argument : *arguments) {
      extents.insert(extents.end(), argument.shape().begin(), argument.shape().end());
      // An output with one axis mostly has a result for each of a batch.
      if (argument.shape().size() > (arguments == &graph.outputs ? 1 : 0))
        rows.push_back(argument.shape().back());
    }
  }
  const std::vector<Expr> used = ir::collect(extents, ir::Op::Var);
  for (const Expr& size : graph.sizes) {
    is_extent_.push_back(ir::position(used, size) >= 0);
    is_row_.push_back(ir::position(rows, size) >= 0);
  }
}

std::optional<CallVersions::Call> CallVersions::choose(const runtime::Executable& general,
                                                       const runtime::Binding& binding,
                                                       List<View> inputs,
                                                       List<View> outputs) const {
  std::size_t bytes = 0;
  for (const List<View>& arguments : {inputs, outputs}) {
    for (const View& argument : arguments) bytes += byte_count(argument);
  }
  if (bytes < least_bytes) return std::nullopt;

  Key key{{}, InputStrides(inputs.size())};
  for (std::size_t s = 0; s < is_extent_.size(); ++s) {
    const auto& [name, compiled_in, is_computed] = general.signature.sizes[s];
    const std::int64_t value = binding.sizes()[s];
    const std::int64_t largest =
        is_row_[s] && bytes >= least_bytes_for_rows ? longest_short_row : largest_small_size;
    if (is_extent_[s] && !compiled_in && value > 0 && value <= largest)
      key.small_sizes[name] = value;
  }
  bool is_general = key.small_sizes.empty();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto overlaps = [&](const View& output) {
      return runtime::spans_overlap(inputs[i], output);
    };
    if (inputs[i].dense() || is_reused_[i] || byte_count(inputs[i]) < least_strided_bytes ||
        std::ranges::any_of(outputs, overlaps))
      continue;
    key.strides[i] = strides_of(inputs[i]);
    is_general = false;
  }
  if (is_general) return std::nullopt;

  Call call{
      obtain(key, general.code.threads), {inputs.begin(), inputs.end()}, binding.named_sizes()};
  if (!call.version ||
      !allows_in_place(call.version->signature, general.signature, inputs, outputs))
    return std::nullopt;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (key.strides[i].empty()) continue;
    call.inputs[i] = memory_of(inputs[i]);
    add_stride_sizes(i, inputs[i], call.sizes);
  }
  return call;
}

std::shared_ptr<const runtime::Executable> CallVersions::obtain(const Key& key, int threads) const {
  std::unique_lock lock(mutex_);
  auto entry = std::ranges::find(versions_, key, &Entry::first);
  if (entry == versions_.end()) {
    // Other calls go on meanwhile, and one of them may compile the same version.
    lock.unlock();
    std::shared_ptr<const runtime::Executable> version = compile(key, threads);
    lock.lock();
    entry = std::ranges::find(versions_, key, &Entry::first);
    if (entry == versions_.end()) entry = versions_.emplace(entry, key, std::move(version));
  }
  versions_.splice(versions_.begin(), versions_, entry);
  if (versions_.size() > most_versions) versions_.pop_back();
  return versions_.front().second;
}

std::shared_ptr<const runtime::Executable> CallVersions::compile(const Key& key,
                                                                 int threads) const {
  return entry_point([&]() -> std::shared_ptr<const runtime::Executable> {
    auto [inputs, outputs, options] = stored::decode_program(program_);
    options.sizes.insert(key.small_sizes.begin(), key.small_sizes.end());
    options.threads = threads;
    options.cache = uses_cache_;
    options.savable = false;
    try {
      ir::Graph graph = with_strides({std::move(inputs), std::move(outputs)}, key.strides);
      stored::CodeStore store(graph, options);
      return std::make_shared<const runtime::Executable>(
          build_for_cpu(std::move(graph), options, store));
    } catch (const Error&) {
      // An index is out of range at these sizes, say. The general code reports that.
      return nullptr;
    }
  });
}

}  // namespace texc::driver
