// If, Scan and Loop.

#include <algorithm>
#include <array>

#include "base/size_limits.h"
#include "frontend/onnx/load/body.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/size_formulas.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::onnx_io {
namespace {

/// A recurrence has a fixed length, so a loop that its data may end becomes several, of these
/// lengths. Each takes no step if the loop has already ended.
constexpr auto chunk_lengths = std::to_array<std::int64_t>({16, 112, 896, 7168, 57344});
/// A loop whose shapes change is written out, for at most so many steps.
constexpr std::int64_t most_unrolled = 1024;

/// Half types are carried from step to step as they are declared.
Tensors tensors_in(const GraphValues& values) {
  Tensors tensors;
  for (const GraphValue& value : values)
    tensors.push_back(tensor_in(value, "what it passes on").declared);
  return tensors;
}

GraphValues values_of(const Tensors& first, const Tensors& second = {}) {
  GraphValues values;
  for (const Tensors* list : {&first, &second}) {
    for (const Tensor& tensor : *list) values.emplace_back(TensorValue{tensor});
  }
  return values;
}

Expr element_of(const OnnxNode& node, const Tensor& scalar,
                ShapeArithmetic::Inputs inputs = ShapeArithmetic::Inputs::StayData) {
  return node.reading().graph.arithmetic().elements(reshaped(node, scalar, {}), inputs).front();
}

Tensor scalar_of(const OnnxNode& node, const Expr& value) {
  return ops::filled({}, value, node.name() + "_scalar");
}

/// The value of a condition on sizes when all of them are large, and differ.
bool value_for_large_sizes(const Expr& condition) {
  ir::Substitution large;
  for (const Expr& size : ir::collect({condition}, ir::Op::Var))
    large[size] = ir::make_index(1000 + 2 * std::ssize(large));
  return ir::is_const(ir::simplify(ir::substitute(condition, std::move(large))), 1);
}

/// Each branch becomes a loop of one step or of none, so that only the chosen one runs. If sizes
/// choose between ranks, only the branch for large sizes is kept, and other sizes are refused.
GraphValues load_if(const OnnxNode& node) {
  NodeReading& reading = node.reading();
  const std::array branches{&reading.subgraph("else_branch"), &reading.subgraph("then_branch")};
  const Expr given = element_of(node, cast_to(node, node.input(0), Bool));
  if (ir::is_const(given)) return reading.graph.call(*branches[given->value], {});
  const bool is_data = given->reads_memory;
  const Expr holds = is_data ? size_of(node, cast(given, Int64)) > 0 : as_size(given);

  std::vector<Body> bodies;
  for (const std::size_t i : {0, 1}) {
    try {
      bodies.emplace_back([&] { return tensors_in(reading.graph.call(*branches[i], {})); });
    } catch (const Error&) {
      if (is_data || value_for_large_sizes(holds) == (i == 1)) throw;
    }
  }
  const auto have_one_rank = [](const Tensor& a, const Tensor& b) {
    return a.rank() == b.rank() && a.dtype() == b.dtype();
  };
  if (bodies.size() < 2 ||
      !std::ranges::equal(bodies[0].results(), bodies[1].results(), have_one_rank)) {
    if (is_data) fail("its data chooses between results of different ranks or types");
    const bool kept = value_for_large_sizes(holds);
    ir::require(kept ? holds : !holds,
                fmt::format("\"{}\" has another rank where {} is {}, so those sizes must be fixed "
                            "when the model is loaded",
                            node.name(), to_string(holds), !kept),
                {});
    return values_of((kept ? bodies.back() : bodies.front()).results());
  }

  std::array<Tensors, 2> lifted;
  for (const std::size_t i : {0, 1}) {
    ir::Lifter lifter = bodies[i].lifter(ir::simplify(select(i == 1 ? holds : !holds, 1, 0)));
    bodies[i].lift(lifter, true);
    for (const Tensor& result : bodies[i].results()) lifted[i].push_back(lifter.all_steps(result));
  }
  Tensors results;
  for (std::size_t i = 0; i < lifted[0].size(); ++i) {
    Shape shape = bodies[1].results()[i].shape();
    for (std::size_t d = 0; d < shape.size(); ++d)
      shape[d] = select(holds, shape[d], bodies[0].results()[i].shape()[d]);
    results.push_back(ops::tabulate(shape, node.name(i), [&](const Indices& at) {
      return select(holds, lifted[1][i](ops::joined({0}, at)), lifted[0][i](ops::joined({0}, at)));
    }));
  }
  return values_of(results);
}

Iteration iterate_or_fail(const OnnxNode& node, const Expr& steps, const Tensors& initial,
                          const Step& step) {
  std::optional<Iteration> iteration = iterate(node, steps, initial, step);
  if (!iteration) fail("the shapes in its body change from step to step");
  return *std::move(iteration);
}

/// An attribute with a value for each of so many tensors, or else zeros.
Integers one_for_each(const OnnxNode& node, const char* attribute, std::size_t count) {
  const Integers values = node.has(attribute) ? node.integers(attribute) : Integers(count);
  if (values.size() != count)
    fail("its attribute {} has {} values, but needs {}", attribute, values.size(), count);
  return values;
}

Tensors scanned(const OnnxNode& node, const Tensors& inputs) {
  const Graph& body = node.reading().subgraph("body");
  const std::int64_t count = node.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    fail("it cannot scan {} of its {} inputs", count, inputs.size());
  const Tensors initial(inputs.begin(), inputs.end() - count);
  const Tensors sequences(inputs.end() - count, inputs.end());
  const bool is_old = node.opset() < 9;
  Integers axes = is_old ? Integers(count) : one_for_each(node, "scan_input_axes", count);
  const Integers backward =
      one_for_each(node, is_old ? "directions" : "scan_input_directions", count);
  for (std::int64_t i = 0; i < count; ++i) axes[i] = ops::dimension(axes[i], sequences[i].rank());
  const Expr steps = sequences[0].shape()[axes[0]];
  for (std::int64_t i = 1; i < count; ++i) {
    const Expr& own = sequences[i].shape()[axes[i]];
    ir::require(own == steps, "a Scan has inputs of {} and of {} steps", {steps, own});
  }

  auto [results, stacked] =
      iterate_or_fail(node, steps, initial, [&](const Tensor& number, const Tensors& carried) {
        Tensors slices;
        for (std::int64_t i = 0; i < count; ++i)
          slices.push_back(slice_at(node, sequences[i], static_cast<int>(axes[i]),
                                    backward[i] != 0 ? steps - 1 - number() : number()));
        return tensors_in(
            node.reading().graph.call_in_step(body, values_of(carried, slices), number));
      });
  const Integers to =
      is_old ? Integers(stacked.size()) : one_for_each(node, "scan_output_axes", stacked.size());
  const Integers prepends =
      is_old ? to : one_for_each(node, "scan_output_directions", stacked.size());
  for (std::size_t i = 0; i < stacked.size(); ++i) {
    const int d = ops::dimension(to[i], stacked[i].rank());
    const Shape shape = ops::inserted(ops::part_of(stacked[i].shape(), 1), d, steps);
    results.push_back(
        ops::tabulate(shape, node.name(results.size()), [&, all = stacked[i]](const Indices& at) {
          return all(
              ops::joined({prepends[i] != 0 ? steps - 1 - at[d] : at[d]}, ops::without(at, d)));
        }));
  }
  return results;
}

GraphValues load_scan(const OnnxNode& node) {
  if (node.opset() >= 9) return values_of(scanned(node, all_inputs(node)));
  // In opset 8, every tensor has a batch as its first dimension.
  if (node.has_input(0)) fail("sequence_lens is not supported");
  ops::expect_rank_at_least(node.input(1), 1);
  const auto each_item = [&](const Tensor& item, const Tensors&) {
    Tensors inputs;
    for (std::size_t i = 1; i < node.input_count(); ++i) {
      ops::expect_rank_at_least(node.input(i), 1);
      inputs.push_back(slice_at(node, node.input(i), 0, item()));
    }
    return scanned(node, inputs);
  };
  return values_of(iterate_or_fail(node, node.input(1).shape()[0], {}, each_item).stacked);
}

class Loop {
 public:
  explicit Loop(const OnnxNode& node)
      : node_(node),
        graph_(node.reading().graph),
        body_(node.reading().subgraph("body")),
        initial_(node.reading().values.begin() +
                     std::min<std::ptrdiff_t>(2, static_cast<std::ptrdiff_t>(node.input_count())),
                 node.reading().values.end()),
        starts_(node.has_input(1) ? element_of(node, node.input(1)) : Expr(true)) {
    if (body_.outputs.size() <= initial_.size()) fail("its body has too few outputs");
  }

  GraphValues load() const {
    const auto is_tensor = [](const GraphValue& value) {
      return std::holds_alternative<TensorValue>(value);
    };
    const std::optional<Iteration> iteration =
        std::ranges::all_of(initial_, is_tensor) ? as_recurrence() : std::nullopt;
    return iteration ? values_of(iteration->last, iteration->stacked) : unrolled();
  }

 private:
  /// The body's outputs, the first of which says whether to go on.
  GraphValues step(const Tensor& number, const GraphValues& carried) const {
    GraphValues arguments = values_of({number, scalar_of(node_, true)});
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    return graph_.call_in_step(body_, arguments, number);
  }

  Expr limit() const {
    return node_.has_input(0) ? element_of(node_, node_.input(0)) : max_value(Int64);
  }

  std::optional<Iteration> as_recurrence() const {
    // A first load of the body shows whether it can end the loop. Its condition counts only if the
    // node has one as an input.
    bool may_end = false;
    const Step counted = [&](const Tensor& number, const Tensors& carried) {
      Tensors results = tensors_in(step(number, values_of(carried)));
      may_end = node_.has_input(1) && !ir::is_const(element_of(node_, results.front()), 1);
      results.erase(results.begin());
      return results;
    };
    const Expr count = ir::simplify(select(starts_, maximum(limit(), 0), 0));
    const bool is_endless = to_integer(count).value_or(0) > max_size;
    const std::optional<Iteration> plain =
        iterate(node_, is_endless ? 1 : size_of(node_, count), tensors_in(initial_), counted);
    if (plain && !may_end && is_endless) fail("it never ends");
    return plain && may_end ? in_chunks() : plain;
  }

  /// The loop may end within a chunk. The chunk's other steps then repeat the last real one, so
  /// that they read nothing out of range, and their results are dropped.
  std::optional<Iteration> in_chunks() const {
    const std::size_t count = initial_.size();
    // Carried are: whether the loop goes on, the number of real steps so far, the `count` inputs of
    // the next step, and the `count` results of the last.
    Tensors carried{scalar_of(node_, starts_), scalar_of(node_, constant(0, Int64))};
    std::ranges::copy(tensors_in(initial_), std::back_inserter(carried));
    const Step guarded = [&](const Tensor&, const Tensors& now) {
      const Expr runs = now[0]();
      const Tensor number = scalar_of(node_, select(runs, now[1](), now[1]() - 1));
      Tensors results = tensors_in(
          step(number,
               values_of({now.begin() + 2, now.begin() + 2 + static_cast<std::ptrdiff_t>(count)})));
      const Tensor goes_on = scalar_of(node_, runs && reshaped(node_, results[0], {})());
      Tensors next{goes_on, scalar_of(node_, now[1]() + select(runs, 1, 0))};
      // After the end, the inputs stay those of the last real step.
      for (std::size_t i = 0; i < count; ++i)
        next.push_back(node_.apply("where", {goes_on, results[i + 1], now[i + 2]}));
      next.insert(next.end(), results.begin() + 1, results.end());
      return next;
    };
    std::ranges::copy(tensors_in(initial_), std::back_inserter(carried));

    std::vector<Tensors> parts;
    std::int64_t covered = 0;
    const auto remaining = [&] {
      return select(carried[0](), maximum(limit() - carried[1](), 0), 0);
    };
    for (const std::int64_t steps : chunk_lengths) {
      const Expr length =
          minimum(size_from(minimum(remaining(), steps), node_.name() + "_round"), steps);
      const std::optional<Iteration> chunk = iterate(node_, length, carried, guarded);
      if (!chunk) return std::nullopt;
      carried = chunk->last;
      parts.push_back(chunk->stacked);
      covered += steps;
      if (to_integer(limit()).value_or(covered + 1) <= covered) break;
    }
    const Expr taken =
        size_from(carried[1]() + select(remaining() > 0, 1, 0), node_.name() + "_steps");
    ir::require(taken <= covered,
                fmt::format("the loop that gives \"{}\" has not ended after {} steps", node_.name(),
                            covered),
                {});

    Iteration iteration;
    // The results use the count, so that it is checked.
    for (std::size_t i = 0; i < count; ++i) {
      const Tensor& last = carried[2 + count + i];
      iteration.last.push_back(ops::tabulate(last.shape(), node_.name(i), [&](const Indices& at) {
        return select(taken <= covered, last(at), constant(0, last.dtype()));
      }));
    }
    for (std::size_t i = 0; i < parts.front().size(); ++i) {
      Tensors each;
      for (const Tensors& part : parts) each.push_back(part[i]);
      iteration.stacked.push_back(
          part_along(node_, node_.apply("concat", each, {{"axis", 0}}), 0, 0, taken));
    }
    return iteration;
  }

  GraphValues unrolled() const {
    const auto known = [&](const Tensor& scalar) {
      const Expr value = element_of(node_, scalar, ShapeArithmetic::Inputs::MayBeTaken);
      if (ir::is_const(value)) return value->value;
      throw Error(fmt::format("its shapes or sequences change from step to step, so \"{}\" must be "
                              "known when the model is loaded",
                              scalar.name()),
                  advice_on(value));
    };
    const std::int64_t most = node_.has_input(0) ? known(node_.input(0)) : most_unrolled + 1;
    GraphValues carried = initial_;
    std::vector<Tensors> slices(body_.outputs.size() - 1 - carried.size());
    bool goes_on = !node_.has_input(1) || known(node_.input(1)) != 0;
    for (std::int64_t t = 0; t < most && goes_on; ++t) {
      if (t == most_unrolled)
        fail("its shapes or sequences change for more than {} steps", most_unrolled);
      const GraphValues results = step(scalar_of(node_, constant(t, Int64)), carried);
      goes_on = !node_.has_input(1) || known(tensor_in(results[0], "its condition").declared) != 0;
      std::copy_n(results.begin() + 1, carried.size(), carried.begin());
      for (std::size_t i = 0; i < slices.size(); ++i) {
        const Tensor& slice = tensor_in(results[1 + carried.size() + i], "what it stacks").declared;
        slices[i].push_back(node_.apply("unsqueeze", {slice}, {{"axis", 0}}));
      }
    }
    for (const Tensors& each : slices) {
      if (each.empty()) fail("it takes no step, so the shape of what it stacks is unknown");
      carried.emplace_back(TensorValue{node_.apply("concat", each, {{"axis", 0}})});
    }
    return carried;
  }

  const OnnxNode& node_;
  GraphLoader& graph_;
  const Graph& body_;
  GraphValues initial_;
  Expr starts_;
};

GraphValues load_loop(const OnnxNode& node) { return Loop(node).load(); }

}  // namespace

std::span<const StructureLoader> control_flow_loaders() {
  static constexpr auto loaders = std::to_array<StructureLoader>({
      {"If", 1, load_if},
      {"Loop", 1, load_loop},
      {"Scan", 8, load_scan},
  });
  return loaders;
}

}  // namespace texc::onnx_io
