#include "codegen/cuda/emit_program.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/diagnostics.h"
#include "codegen/cuda/emit_launch.h"
#include "codegen/cuda/find_setup.h"
#include "codegen/cuda/sort_functions.h"
#include "codegen/formulas.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/loops/probes.h"
#include "schedule/folding_limit.h"
#include "texc/maths.h"

namespace texc::codegen::cuda {

using namespace ir;
namespace host = runtime::cuda;

namespace {

/// CUDA gives a device function 32,764 bytes of arguments: words, of which one is for its faults.
constexpr std::size_t max_arguments = 32764 / sizeof(std::int64_t) - 1;

/// Turns the entry into the host's steps, and writes each launch as CUDA C.
class HostEmitter {
 public:
  HostEmitter(const Parameters& parameters, const std::vector<Function>& functions)
      : functions_(functions), formulas_(parameters.sizes, program_.terms) {
    for (const BufferPtr& buffer : parameters.buffers()) ids_.emplace(buffer.get(), ids_.size());
    live_ = ids_;
    program_.first_constant = parameters.inputs.size() + parameters.outputs.size();
    for (const BufferPtr& constant : parameters.constants)
      constant_bytes_.push_back(schedule::fixed_bytes(*constant).value_or(0));
  }

  host::Program run(const Block& body) {
    emit(body, true);
    find_setup(program_, constant_bytes_, written_);
    program_.source =
        "// Compile with --fmad=false: each multiply-add that may be fused is written as one.\n\n" +
        source_.prelude.text() + source_.functions;
    program_.messages = std::move(source_.messages);
    return std::move(program_);
  }

 private:
  using Launches = std::unordered_map<std::string, host::Launch>;

  void emit(const Block& block, const Expr& when) {
    Launches launches;
    for (const Statement& statement : block) {
      if (const auto* branch = statement.as<If>()) {
        emit(branch->body, conjunction({when, branch->condition}));
        emit(branch->otherwise, conjunction({when, !branch->condition}));
      } else if (const auto* launch = statement.as<Launch>()) {
        const auto [entry, is_new] = launches.emplace(launch->name, step_for(*launch));
        ensure(is_new, "two launches have one name");
        add(when, entry->second);
      } else if (const auto* allocate = statement.as<Allocate>()) {
        emit(*allocate, when);
      } else if (const auto* free = statement.as<Free>()) {
        live_.erase(free->buffer.get());
        add(when, host::Release{ids_.at(free->buffer.get())});
      } else if (const auto* check = statement.as<Assert>()) {
        add(when, runtime::Signature::Condition{formulas_(check->condition), *check->message,
                                                formulas(check->values)});
      } else if (const auto& call = std::get<CallFunction>(statement);
                 lowering::function_of(call)) {
        repeat(call, launches, when);
      } else {
        emit(call, when);
      }
    }
  }

  template <typename Action>
  void add(const Expr& when, Action action) {
    if (!is_const(when, 0)) program_.steps.push_back({formulas_(when), std::move(action)});
  }

  std::vector<runtime::Formula> formulas(const std::vector<Expr>& list) {
    std::vector<runtime::Formula> result(list.size());
    std::ranges::transform(list, result.begin(), std::ref(formulas_));
    return result;
  }

  std::vector<host::BufferId> ids(const std::vector<BufferPtr>& buffers) const {
    std::vector<host::BufferId> result;
    result.reserve(buffers.size());
    for (const BufferPtr& buffer : buffers) result.push_back(ids_.at(buffer.get()));
    return result;
  }

  void emit(const Allocate& allocate, const Expr& when) {
    const BufferPtr& buffer = allocate.buffer;
    // Left unsimplified, so that the runtime sees an overflow.
    Expr bytes = make_index(static_cast<std::int64_t>(size_of(buffer->dtype)));
    for (const Expr& extent : buffer->shape)
      bytes = make(Op::Mul, Int64, {bytes, simplify(maximum(extent, 0))});
    if (const std::optional<double> fixed = schedule::fixed_bytes(*buffer);
        fixed && *fixed < 0x1p53)
      bytes = make_index(std::llround(*fixed));
    // Each version of a schedule allocates a scatter's buffer anew.
    if (ids_.emplace(buffer.get(), ids_.size()).second) ++program_.scratch_buffers;
    live_.emplace(buffer.get(), ids_.at(buffer.get()));
    add(when, host::Allocate{ids_.at(buffer.get()), formulas_(bytes), allocate.initial.defined()});
  }

  host::Launch step_for(const Launch& launch) {
    const DeviceFunction function = emit_launch(launch, live_, source_);
    if (const std::size_t count = function.buffers.size() + function.sizes.size();
        count > max_arguments) {
      throw Error(fmt::format("{} would take {} tensors and sizes, but CUDA allows a launch {}",
                              function.name, count, max_arguments),
                  "compute it in parts, each from fewer tensors");
    }
    host::Launch step{.function = function.name,
                      .shared_bytes = static_cast<std::int32_t>(function.dynamic_shared_bytes),
                      .buffers = ids(function.buffers),
                      .scalars = formulas(function.sizes),
                      .can_fail = function.can_fail};
    for (const BufferPtr& buffer : function.buffers)
      written_[function.name].push_back(std::ranges::count(function.written, buffer) > 0);
    for (std::size_t d = 0; d < step.grid.size(); ++d) {
      step.grid[d] = formulas_(simplify(maximum(launch.blocks[d], 0)));
      step.block[d] = static_cast<std::int32_t>(launch.threads[d].hi()->value);
    }
    return step;
  }

  /// Launches a function again, on other buffers.
  void repeat(const CallFunction& call, const Launches& earlier, const Expr& when) {
    const Function& function = functions_[lowering::function_of(call).value()];
    const auto known = earlier.find(std::get<Launch>(function.body.front()).name);
    if (known == earlier.end()) return;  // It has been found to do nothing.
    const std::vector<BufferPtr> parameters = function.parameters.buffers();
    std::unordered_map<host::BufferId, host::BufferId> replaced;
    for (std::size_t i = 0; i < call.buffers.size(); ++i)
      replaced.emplace(ids_.at(parameters[i].get()), ids_.at(call.buffers[i].get()));
    host::Launch step = known->second;
    for (host::BufferId& id : step.buffers) id = replaced.at(id);
    add(when, std::move(step));
  }

  void emit(const CallFunction& call, const Expr& when) {
    if (const auto step = lowering::probe_step(call)) return add(when, host::Probe{*step});
    if (const auto* size = std::get_if<TakeSize>(&call.callee))
      return add(when, host::TakeSize{size->number, ids(call.buffers).front()});
    if (const auto* sort = std::get_if<SortRows>(&call.callee))
      return emit_row_sort(call.buffers, sort->is_descending, when);
    if (call.calls<SortUpdates>()) return emit_sort(call.buffers, when);
    std::vector<Expr> extents;
    for (const BufferPtr& buffer : call.buffers)
      extents.insert(extents.end(), buffer->shape.begin(), buffer->shape.end());
    const auto function = static_cast<int>(std::get<HostFunctionId>(call.callee).number);
    add(when, host::CallHost{function, ids(call.buffers), formulas(extents)});
  }

  void emit(const std::vector<SortLaunch>& launches) {
    const runtime::Formula one = formulas_(make_index(1));
    for (const auto& [when, function, threads, buffers, scalars] : launches) {
      const Expr blocks = simplify(floordiv(threads + (sort_block - 1), sort_block));
      add(simplify(when), host::Launch{.function = function,
                                       .grid = {formulas_(blocks), one, one},
                                       .block = {sort_block, 1, 1},
                                       .buffers = ids(buffers),
                                       .scalars = formulas(scalars)});
    }
  }

  void emit_row_sort(const std::vector<BufferPtr>& buffers, bool is_descending, const Expr& when) {
    const DType dtype = buffers.front()->dtype;
    const std::string suffix =
        fmt::format("_{}_{}", texc::to_string(dtype), is_descending ? "down" : "up");
    if (row_sorts_.insert(suffix).second)
      source_.functions += row_sort_functions(source_.prelude, dtype, is_descending, suffix);
    emit(row_sort_launches(buffers, suffix, when));
  }

  void emit_sort(const std::vector<BufferPtr>& buffers, const Expr& when) {
    if (!std::exchange(has_sort_, true)) source_.functions += sort_functions(source_.prelude);
    emit(sort_launches(buffers, when));
  }

  const std::vector<Function>& functions_;
  host::Program program_;
  Formulas formulas_;
  Source source_;
  /// A buffer keeps its number after its release, for the next version of the schedule.
  BufferIds ids_;
  /// Those of `ids_` that exist at the current step.
  BufferIds live_;
  std::vector<double> constant_bytes_;
  WrittenBuffers written_;
  bool has_sort_ = false;
  std::set<std::string> row_sorts_;
};

}  // namespace

host::Program emit_program(const lowering::Module& module) {
  return HostEmitter(module.entry.parameters, module.functions).run(module.entry.body);
}

}  // namespace texc::codegen::cuda
