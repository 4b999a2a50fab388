#include "codegen/cuda/emit_launch.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/diagnostics.h"
#include "codegen/cuda/collective_functions.h"
#include "codegen/cuda/value_emitter.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "lower/gpu/memory_use.h"
#include "lower/loops/any_statement.h"

namespace texc::codegen::cuda {

using namespace ir;

namespace {

bool holds_check(const Expr& e) { return e->needs_guard && !collect({e}, Op::Bounded).empty(); }

/// How many operands of a tree of `minimum` are not constants.
int variable_limits(const Expr& end) {
  if (end->op != Op::Min) return is_const(end) ? 0 : 1;
  return variable_limits(end->operands[0]) + variable_limits(end->operands[1]);
}

/// Whether it has a barrier, a shuffle or the like, so that no thread may leave its loop early.
bool synchronises_threads(const Block& body) {
  return lowering::contains<Collective>(body) ||
         !collect(expressions_in(body), Op::OtherThread).empty();
}

bool mentions(const Expr& e, const Expr& load) {
  return position(collect({e}, Op::Load), load) >= 0;
}

/// `x`, if `update` is `op(target, x)` and `x` does not read the target; or undefined.
Expr other_operand(const Expr& update, Op op, const Expr& target) {
  const std::vector<Expr>& in = update->operands;
  Expr other;
  if (op == Op::Add && update->op == Op::Fma && in[2].same_as(target)) other = in[0] * in[1];
  if (update->op == op && position(in, target) >= 0) other = in[1 - position(in, target)];
  return other.defined() && !mentions(other, target) ? other : Expr();
}

bool is_collective(const Statement& statement, Collective::Kind kind) {
  const auto* collective = statement.as<Collective>();
  return collective != nullptr && collective->kind == kind;
}

bool has_pipeline(const Block& body) {
  return lowering::any_statement(body, [](const Statement& statement) {
    return is_collective(statement, Collective::Kind::CommitCopies);
  });
}

/// What decides whether a launch's pointers may be `const` and `__restrict__`.
struct Effects {
  std::set<const Buffer*> written;
  std::vector<Expr> values;  ///< All that it computes, but for what its atomic updates combine.
  bool reads_other_blocks = false;

  explicit Effects(const Block& body) {
    for_each_statement(body, [&](const Statement& statement) {
      if (is_collective(statement, Collective::Kind::TakeTicket)) {
        written.insert(buffer_of(statement.as<Collective>()->operands.back()).get());
        reads_other_blocks = true;
      } else if (const auto* let = statement.as<Let>()) {
        values.push_back(let->value);
      } else if (const auto* branch = statement.as<If>()) {
        values.push_back(branch->condition);
      } else if (const auto* loop = statement.as<For>()) {
        values.insert(values.end(), {loop->begin, loop->end});
      } else if (const auto* sort = statement.as<SortRow>()) {
        written.insert({buffer_of(sort->values).get(), buffer_of(sort->positions).get()});
      } else if (const auto* store = statement.as<Store>()) {
        for (const Expr& target : store->targets) {
          written.insert(buffer_of(target).get());
          values.insert(values.end(), target->operands.begin(), target->operands.end());
        }
        if (!store->is_atomic)
          values.insert(values.end(), store->values.begin(), store->values.end());
      }
    });
  }
};

class StatementEmitter {
 public:
  explicit StatementEmitter(Source& source) : source_(source), values_(source, out_) {}
  DeviceFunction emit_function(const Launch& launch, const BufferIds& outside);

 private:
  std::string declare_parameters(const Launch& launch, const BufferIds& outside,
                                 DeviceFunction& function);
  void declare_shared(const Block& body, DeviceFunction& function);
  void emit(const Block& block);
  void emit(const For& loop);
  void emit(const If& branch);
  void emit(const Store& store);
  void emit(const Let& let);
  void emit(const Allocate& allocate);
  void emit(const SortRow& sort);
  void emit(const Fill& fill);
  void emit(const Collective& collective);
  template <typename OnHost>
  void emit(const OnHost& /*statement*/) {
    bug("a statement for the host is within a launch");
  }
  bool is_from_data(const Expr& e) const;
  void emit_atomic(const Expr& target, const Expr& update);
  void emit_asynchronous(const Store& store);

  Source& source_;
  FunctionText out_;
  ValueEmitter values_;
  std::vector<Expr> names_from_data_;
  std::vector<const Buffer*> moved_as_vectors_;
};

DeviceFunction StatementEmitter::emit_function(const Launch& launch, const BufferIds& outside) {
  DeviceFunction function{source_.function_names.claim("compute_" + launch.name)};
  std::int64_t threads = 1;
  for (const Axis& thread : launch.threads) threads *= thread.hi()->value;
  const std::string parameters = declare_parameters(launch, outside, function);
  // Tiles of totals beside indices of 64 bits take so many registers that the assembler would spill
  // some to fit one more block, unless it is told that one will do.
  const bool is_crowded = !function.sizes.empty() && has_pipeline(launch.body);
  out_.line("\nextern \"C\" __global__ void __launch_bounds__({}{}) {}({}) {{", threads,
            is_crowded ? ", 1" : "", function.name, parameters);
  values_.in_scope([&] {
    declare_shared(launch.body, function);
    const std::vector<Expr> all = expressions_in(launch.body);
    for (std::size_t d = 0; d < launch.threads.size(); ++d) {
      const Axis& thread = launch.threads[d];
      if (std::ranges::none_of(all, [&](const Expr& e) { return uses(e, thread); })) continue;
      out_.ranges.add_loop(thread, thread.lo(), thread.hi());
      out_.variables[thread] = {out_.identifiers.claim(fmt::format("thread_{}", "xyz"[d])),
                                Binding::Atom, true};
      out_.line("const int {} = {};", out_.variables[thread].text, name_of(thread));
    }
    if (function.can_fail) out_.line("bool in_range = true;");
    emit(launch.body);
  });
  out_.line("}}");
  source_.functions += out_.text;
  return function;
}

std::string StatementEmitter::declare_parameters(const Launch& launch, const BufferIds& outside,
                                                 DeviceFunction& function) {
  std::map<runtime::cuda::BufferId, BufferPtr> used;
  visit(expressions_in(launch.body), [&](const Expr& e) {
    if (e->op == Op::Load && outside.contains(buffer_of(e).get()))
      used.emplace(outside.at(buffer_of(e).get()), buffer_of(e));
    if (e->op == Op::Load && e->type.is_vector()) moved_as_vectors_.push_back(buffer_of(e).get());
    if (is_size(e)) function.sizes.push_back(e);
    function.can_fail |= e->op == Op::Bounded;
  });
  std::ranges::sort(function.sizes, {}, [](const Expr& size) { return size->rank; });
  const Effects effects(launch.body);
  // NVRTC 13.0 can merge the loads of two branches into one, and send it through the cache for
  // constant data if it knows that either array is only read. That is stale if the launch writes
  // the other. So a launch that reads its own results tells it nothing about any array.
  const auto is_result = [&](const Expr& load) {
    const Buffer* buffer = buffer_of(load).get();
    return effects.written.contains(buffer) && outside.contains(buffer);
  };
  const bool reads_results = std::ranges::any_of(collect(effects.values, Op::Load), is_result);

  std::vector<std::string> parameters;
  for (const auto& [id, buffer] : used) {
    function.buffers.push_back(buffer);
    const bool is_written = effects.written.contains(buffer.get());
    if (is_written) function.written.push_back(buffer);
    const bool is_restricted = !reads_results && !(is_written && effects.reads_other_blocks);
    parameters.push_back(
        fmt::format("{}{}* {}{}", is_written ? "" : "const ", element_name(buffer->dtype),
                    is_restricted ? "__restrict__ " : "",
                    out_.buffers[buffer.get()] = out_.identifiers.claim(buffer->name)));
  }
  for (const Expr& size : function.sizes)
    parameters.push_back("int64 " +
                         (out_.variables[size].text = out_.identifiers.claim(name_of(size))));
  if (function.can_fail) parameters.push_back(source_.prelude.use("Fault") + "* fault");
  return "\n    " + join(parameters, ",\n    ");
}

/// Separate arrays tell the compiler most, but only so much can be declared that way.
void StatementEmitter::declare_shared(const Block& body, DeviceFunction& function) {
  const std::vector<BufferPtr> buffers = lowering::allocated_in(body, Buffer::Kind::Shared);
  std::int64_t total = 0;
  for (const BufferPtr& buffer : buffers) total += lowering::shared_bytes_of(*buffer);
  const bool is_dynamic = total > Gpu::static_shared_bytes;
  if (is_dynamic)
    out_.line("extern __shared__ __align__({}) uint8 shared[];", lowering::shared_alignment);
  for (const BufferPtr& buffer : buffers) {
    const std::string type = element_name(buffer->dtype);
    const std::string& name = out_.buffers[buffer.get()] = out_.identifiers.claim(buffer->name);
    if (is_dynamic) {
      out_.line("{0}* const {1} = reinterpret_cast<{0}*>(shared + {2});", type, name,
                function.dynamic_shared_bytes);
      function.dynamic_shared_bytes += lowering::shared_bytes_of(*buffer);
    } else {
      // NVRTC may widen an aligned load of three elements to four.
      const auto lanes = Gpu::vector_bytes / static_cast<std::int64_t>(size_of(buffer->dtype));
      out_.line("__shared__ __align__({}) {} {}[{}];", lowering::shared_alignment, type, name,
                round_up(lowering::elements_of(*buffer), lanes));
    }
  }
}

void StatementEmitter::emit(const Block& block) {
  for (const Statement& statement : block) {
    std::visit([&](const auto& s) { emit(s); }, static_cast<const Statement::variant&>(statement));
  }
}

void StatementEmitter::emit(const For& loop) {
  // Blocks of a range from data are counted against that range, which saves two registers.
  const bool counts_blocks = loop.end->op == Op::FloorDiv && is_const(loop.end->operands[1]) &&
                             loop.end->operands[1]->value > 0 && loop.end->is_index &&
                             is_from_data(loop.end);
  const std::int64_t scale = counts_blocks ? loop.end->operands[1]->value : 1;
  const Expr limit =
      counts_blocks ? (Linear::of(loop.end->operands[0]) - (scale - 1)).expr() : loop.end;
  values_.prepare({loop.begin, limit});
  std::string begin = values_.value(loop.begin).within(Binding::Sum);
  Code end = values_.value(limit);
  if (limit->depth > 1) end = values_.name(limit, end, name_of(loop.variable) + "_end");

  const std::size_t before = out_.identifiers.count();
  out_.ranges.add_loop(loop.variable, loop.begin, loop.end);
  const bool is_narrow = out_.ranges.is_small(loop.variable);
  const std::string counter = out_.identifiers.claim(name_of(loop.variable));
  out_.variables[loop.variable] = {counter, Binding::Atom, is_narrow};
  std::string step = "++" + counter;
  if (is_block(loop.kind)) {
    const std::string_view block = to_string(loop.kind);
    begin = is_const(loop.begin, 0) ? block : fmt::format("{} + int64({})", begin, block);
    step = fmt::format("{} += gridDim.{}", counter, block.back());
  }
  if (loop.kind == LoopKind::Unrolled) {
    out_.line("#pragma unroll");
    out_.unrolled_counters.insert(loop.variable);
  } else if (variable_limits(loop.end) > 2 ||
             (!is_block(loop.kind) && synchronises_threads(loop.body))) {
    // NVRTC 13.0 can hang as it unrolls a loop whose end is the least of three variables. Steps in
    // which threads work together are long enough as they are.
    out_.line("#pragma unroll 1");
  }
  // A range from bad data may be endless.
  const bool stops_at_fault = (is_from_data(loop.begin) || is_from_data(loop.end)) &&
                              std::ranges::any_of(expressions_in(loop.body), holds_check) &&
                              !synchronises_threads(loop.body);
  out_.line("for ({0} {1} = {2}; {1}{3} < {4}{5}; {6}) {{", is_narrow ? "int" : "int64", counter,
            begin, counts_blocks ? fmt::format(" * {}LL", scale) : "", end.text,
            stops_at_fault ? " && in_range" : "", step);
  values_.in_scope([&] { emit(loop.body); });
  out_.line("}}");
  out_.identifiers.release(before);
}

bool StatementEmitter::is_from_data(const Expr& e) const {
  return e->reads_memory || uses_any(e, names_from_data_);
}

void StatementEmitter::emit(const If& branch) {
  values_.prepare({branch.condition});
  out_.line("if ({}) {{", values_.value(branch.condition).text);
  values_.in_scope([&] { emit(branch.body); });
  if (!branch.otherwise.empty()) {
    out_.line("}} else {{");
    values_.in_scope([&] { emit(branch.otherwise); });
  }
  out_.line("}}");
}

void StatementEmitter::emit(const Store& store) {
  if (store.is_atomic) return emit_atomic(store.targets.front(), store.values.front());
  if (store.copied_asynchronously > 0) return emit_asynchronous(store);
  std::vector<Expr> roots = store.values;
  for (const Expr& target : store.targets) roots.push_back(target->operands.front());
  values_.prepare(roots);

  if (const Expr& target = store.targets.front(); target->type.is_vector()) {
    const std::string from = values_.place(store.values.front());
    const std::string to = values_.place(target);
    out_.line("{}{}<{}>(&{}, &{});", values_.loads_need_check() ? "if (in_range) " : "",
              source_.prelude.use("copy"), target->type.lanes, to, from);
    return;
  }
  std::vector<std::string> values;
  std::vector<std::string> places;
  for (std::size_t i = 0; i < store.targets.size(); ++i) {
    const Expr& e = store.values[i];
    Code code = values_.value(e);
    // One store must not change what a later one is given.
    if (i > 0 && e->reads_memory) code = values_.name(e, code);
    values.push_back(code.text);
    places.push_back(values_.place(store.targets[i]));
  }
  for (std::size_t i = 0; i < places.size(); ++i)
    out_.line("{}{} = {};", holds_check(store.targets[i]) ? "if (in_range) " : "", places[i],
              values[i]);
}

void StatementEmitter::emit_atomic(const Expr& target, const Expr& update) {
  const DType dtype = target.dtype();
  const std::string_view condition = holds_check(target) ? "if (in_range) " : "";
  for (const Op op : {Op::Add, Op::Min, Op::Max}) {
    const Expr operand = other_operand(update, op, target);
    if (!operand.defined() || size_of(dtype) < 4 || (op != Op::Add && is_float(dtype))) continue;
    values_.prepare({operand, target->operands.front()});
    const std::string function = op == Op::Add   ? source_.prelude.use("atomic_add")
                                 : op == Op::Min ? "atomicMin"
                                                 : "atomicMax";
    const std::string address = values_.place(target);
    out_.line("{}{}(&{}, {});", condition, function, address, values_.typed(operand).text);
    return;
  }

  const Expr old = make_variable("old", Variable::Kind::Value, dtype);
  const Expr attempt = rewrite(update, [&](const Expr& e) { return e.same_as(target) ? old : e; });
  values_.prepare({attempt, target->operands.front()});
  const std::string address = values_.place(target);
  const std::size_t before = out_.identifiers.count();
  out_.variables[old] = {out_.identifiers.claim("old")};
  out_.line("{}{}<uint{}>(&{}, [&]({} {}) {{", condition, source_.prelude.use("atomic_update"),
            8 * size_of(dtype), address, type_name(dtype), out_.variables[old].text);
  values_.in_scope([&] { out_.line("return {};", values_.value(attempt).text); });
  out_.line("}});");
  out_.identifiers.release(before);
}

void StatementEmitter::emit(const Let& let) {
  values_.prepare({let.value});
  const Code code = values_.value(let.value);
  out_.ranges.add_name(let.variable, let.value);
  if (is_from_data(let.value)) names_from_data_.push_back(let.variable);
  out_.variables[let.variable] = values_.name(let.value, code, name_of(let.variable));
}

/// Threads that a guard leaves out still take part in exchanges, so totals start as zeros.
void StatementEmitter::emit(const Allocate& allocate) {
  const Buffer& buffer = *allocate.buffer;
  if (buffer.kind == Buffer::Kind::Shared) return;
  const bool is_moved = std::ranges::count(moved_as_vectors_, &buffer) > 0;
  const std::string& name = out_.buffers[&buffer] = out_.identifiers.claim(buffer.name);
  const std::string initial =
      allocate.initial.defined() ? values_.value(allocate.initial).text : "0";
  if (is_scalar(buffer)) return out_.line("{} {} = {};", element_name(buffer.dtype), name, initial);
  out_.line("{}{} {}[{}]{};", is_moved ? fmt::format("alignas({}) ", Gpu::vector_bytes) : "",
            element_name(buffer.dtype), name, lowering::elements_of(buffer),
            is_moved ? "" : " = {}");
  if (allocate.initial.defined() && (is_moved || allocate.initial->value != 0))
    out_.line("for (auto& element : {}) element = {};", name, initial);
}

void StatementEmitter::emit(const SortRow& sort) {
  const std::string row = values_.place(sort.row);
  const std::string values = values_.place(sort.values);
  const std::string positions = values_.place(sort.positions);
  const std::string length = values_.value(sort.length).text;
  out_.line("{}<{}>(&{}, {}, &{}, &{}, {});", source_.prelude.use("sort_row"), sort.is_descending,
            row, length, values, positions, values_.value(sort.count).text);
}

void StatementEmitter::emit(const Fill& fill) {
  out_.line("{{  // The block fills {}.", out_.buffers.at(fill.buffers.front().get()));
  values_.in_scope([&] { emit(fill.body); });
  out_.line("}}");
}

void StatementEmitter::emit(const Collective& collective) {
  const std::string function = function_for(source_.prelude, collective);
  if (collective.kind == Collective::Kind::AwaitCopies)
    return out_.line("{}<{}>();", function, collective.operands.front()->value);
  values_.prepare(collective.operands);
  std::vector<std::string> arguments;
  arguments.reserve(collective.operands.size());
  for (const Expr& operand : collective.operands)
    arguments.push_back(operand->op == Op::Load ? values_.place(operand)
                                                : values_.value(operand).text);
  out_.line("{}({});", function, join(arguments, ", "));
}

void StatementEmitter::emit_asynchronous(const Store& store) {
  const Expr& whole = store.values.front();
  const bool may_be_zero = whole->op != Op::Load;
  const Expr source = whole->op == Op::Select ? whole->operands[1] : whole;
  values_.prepare({whole, store.targets.front()->operands.front()});
  const std::string to = values_.place(store.targets.front());
  if (source->op != Op::Load) {
    return out_.line("for (int i = 0; i < {}; ++i) (&{})[i] = 0;", store.copied_asynchronously, to);
  }
  const std::string from = values_.place(source);
  const std::string condition = may_be_zero ? ", " + values_.value(whole->operands[0]).text : "";
  out_.line("{}<{}>(&{}, &{}{});", source_.prelude.use("copy_asynchronously"),
            store.copied_asynchronously, to, from, condition);
}

}  // namespace

DeviceFunction emit_launch(const Launch& launch, const BufferIds& outside, Source& source) {
  return StatementEmitter(source).emit_function(launch, outside);
}

}  // namespace texc::codegen::cuda
