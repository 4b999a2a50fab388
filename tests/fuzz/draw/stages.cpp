#include "fuzz/draw/stages.h"

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "fuzz/draw/expressions.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::fuzz {
namespace {

using Loop = Expressions::Loop;

std::string open_axes(Expressions& write, const Shape& shape) {
  Words axes;
  for (const Expr& extent : shape) axes.push_back(write.open_axis(extent));
  return join(axes, ", ");
}

/// Mostly like that of an earlier tensor, so that reads of it are plain.
Shape related_shape(Draft& draft) {
  Random& random = draft.random;
  if (random.one_in(6)) return draft.draw_shape(random.below(4));
  Shape shape = draft.draw_tensor().shape;
  if (!shape.empty() && random.one_in(3))
    shape.erase(shape.begin() + random.below(std::ssize(shape)));
  if (shape.size() < 4 && random.one_in(5)) shape.push_back(draft.draw_extent(shape));
  if (random.one_in(4)) random.shuffle(shape);
  return shape;
}

bool add_formula(Draft& draft, bool tangles) {
  Expressions write(draft);
  write.tangles = tangles;
  const std::string name = draft.new_name("T");
  const DType dtype = draft.draw_type();
  const int depth =
      tangles ? draft.random.pick({2, 2, 3}) : draft.random.pick({0, 1, 1, 2, 2, 2, 3});
  return draft.add_stage(
      fill_in("compute {}[{}] = {}",
              {name, open_axes(write, related_shape(draft)), write.value(dtype, depth)}),
      {name});
}

/// The latest stage's type if that is a float, so that it is read as it is.
DType float_type(Draft& draft) {
  const DType dtype = draft.draw_tensor().dtype;
  return is_float(dtype) ? dtype : Float32;
}

bool add_cancellation(Draft& draft) {
  Expressions write(draft);
  const std::string name = draft.new_name("T");
  const std::string header = open_axes(write, related_shape(draft));
  const DType dtype = float_type(draft);
  const std::string value = write.cancellation(dtype, draft.random.pick({1, 1, 2}));
  return draft.add_stage(fmt::format("compute {}[{}] = {}", name, header, value), {name});
}

/// Each element's share of its row's total.
bool add_shares(Draft& draft) {
  const Named source = draft.draw_tensor();
  if (source.shape.empty()) return false;
  Expressions write(draft);
  const std::string name = draft.new_name("T");
  const std::string header = open_axes(write, source.shape);
  Words indices;
  for (const Loop& loop : write.loops) indices.push_back(loop.name);
  const auto element = [&, dtype = float_type(draft)] {
    return converted(source.name + "[" + join(indices, ", ") + "]", source.dtype, dtype);
  };
  const std::string own = element();
  const std::string range = write.open_range(source.shape.back());
  indices.back() = write.loops.back().name;
  return draft.add_stage(fmt::format("compute {}[{}] = ({} / sum({}, axis=({})))", name, header,
                                     own, element(), range),
                         {name});
}

/// Two results: of one tuple reducer, or of two reductions that could share a pass.
bool add_pair(Draft& draft) {
  Expressions write(draft);
  const Named source = draft.draw_tensor();
  if (source.shape.empty()) return false;
  Shape shape = source.shape;
  const std::int64_t along = draft.random.below(std::ssize(shape));
  const Expr& extent = source.shape[along];
  shape.erase(shape.begin() + along);
  const std::string header = open_axes(write, shape);
  const std::string axis = "axis=(" + write.open_range(extent, draft.random.one_in(6)) + ")";
  const Words names{draft.new_name("T"), draft.new_name("T")};
  const auto single = [&] {
    return fill_in("{}({}, {})", {write.reducer(source.dtype),
                                  write.value(source.dtype, draft.random.below(2)), axis});
  };
  const std::string both =
      draft.random.one_in(2)
          ? fill_in("{}, {}{})", {write.tuple_call(source.dtype, 1), axis, write.filter()})
          : fill_in("({}, {})", {single(), single()});
  return draft.add_stage(fmt::format("compute ({})[{}] = {}", join(names, ", "), header, both),
                         names);
}

/// What the automatic schedule has rules for. Each dimension of a tensor is kept, reduced or read
/// through a window, mostly beside a second operand. That makes matrix products, convolutions,
/// pools, stencils, distances and sums of rows.
class Contraction {
 public:
  /// A filter is a sum of products of floats over windows of three taps, as Winograd's form needs.
  Contraction(Draft& draft, bool is_filter)
      : draft_(draft),
        random_(draft.random),
        write_(draft),
        source_(draft.draw_tensor()),
        is_filter_(is_filter) {}

  bool add() {
    DType dtype = source_.dtype == Bool ? Int32 : source_.dtype;
    if (is_filter_ && dtype != Float64) dtype = Float32;
    for (const Expr& extent : source_.shape) {
      const bool slides = is_filter_ && (&extent == &source_.shape.back() || random_.one_in(3));
      const std::int64_t kind = slides ? 6 : random_.below(7);
      if (kind < 3) {
        indices_.push_back(keep(extent, /*is_shared=*/random_.one_in(5)));
      } else {
        indices_.push_back(kind < 6 ? reduce(extent) : slide(extent));
      }
    }
    if (ranges_.empty()) return false;
    const bool has_weights = is_filter_ || !random_.one_in(5);
    for (auto own = has_weights ? random_.pick({0, 1, 1, 1, 2}) : 0; own > 0; --own)
      keep(draft_.draw_extent(write_.extents()), /*is_shared=*/true);

    std::string term =
        converted(source_.name + "[" + join(indices_, ", ") + "]", source_.dtype, dtype);
    if (!guards_.empty())
      term = fill_in("select(({}), {}, {})",
                     {join(guards_, " and "), term, random_.pick({"0", "0", "1"})});
    if (random_.one_in(2)) random_.shuffle(shared_);
    if (has_weights) {
      const char* form = !is_filter_ && random_.one_in(4)
                             ? random_.pick({"({} + {})", "(({} - {}) ** 2)", "abs(({} - {}))"})
                             : "({} * {})";
      term = fill_in(form, {term, write_.read_new(dtype, shared_)});
    }
    if (random_.one_in(3)) random_.shuffle(ranges_);
    std::string value =
        fill_in("{}({}, axis=({}){})",
                {!is_filter_ && random_.one_in(4) ? write_.reducer(dtype) : "sum", term,
                 join(ranges_, ", "), random_.one_in(3) ? write_.filter() : ""});

    write_.loops = kept_;
    if (random_.one_in(3))
      value = fill_in("({} + {})", {value, write_.value(dtype, random_.below(2))});
    if (random_.one_in(5) && !is_complex(dtype)) value = "maximum(" + value + ", 0)";
    if (random_.one_in(8)) value = converted(value, dtype, draft_.draw_type());
    if (random_.one_in(3)) random_.shuffle(header_);
    const std::string name = draft_.new_name("T");
    return draft_.add_stage(fmt::format("compute {}[{}] = {}", name, join(header_, ", "), value),
                            {name});
  }

 private:
  std::string keep(const Expr& extent, bool is_shared) {
    header_.push_back(write_.open_axis(extent));
    kept_.push_back(write_.loops.back());
    if (is_shared) shared_.push_back(write_.loops.back());
    return write_.loops.back().name;
  }

  std::string reduce(const Expr& extent) {
    ranges_.push_back(write_.open_range(extent));
    shared_.push_back(write_.loops.back());
    return write_.loops.back().name;
  }

  std::string slide(const Expr& extent) {
    const std::int64_t taps = is_filter_ ? 3 : random_.pick({1, 2, 3, 3, 3, 3, 5});
    const std::int64_t stride = is_filter_ ? 1 : random_.pick({1, 1, 1, 2, 3});
    const std::int64_t dilation = is_filter_ ? 1 : random_.pick({1, 1, 1, 1, 2});
    const std::int64_t padding = random_.one_in(2) ? taps / 2 * dilation : 0;
    const Expr steps = floordiv(extent + 2 * padding - dilation * (taps - 1) - 1, stride) + 1;
    const std::string place = keep(random_.one_in(2) ? steps : maximum(steps, 0), false);
    const std::string index = fmt::format("({} * {} + {} * {} - {})", place, stride,
                                          reduce(ir::make_index(taps)), dilation, padding);
    if (padding > 0) guards_.push_back(fmt::format("(0 <= {} < {})", index, to_string(extent)));
    return index;
  }

  Draft& draft_;
  Random& random_;
  Expressions write_;
  Named source_;
  bool is_filter_;
  Words header_;
  Words ranges_;
  Words indices_;
  Words guards_;
  std::vector<Loop> kept_;
  std::vector<Loop> shared_;  ///< Those along which the second operand varies.
};

/// The rows of a sparse matrix times a tensor.
bool add_sparse_product(Draft& draft) {
  const Named dense = draft.draw_tensor();
  if (dense.shape.empty() || dense.dtype == Bool) return false;
  Shape shape = dense.shape;
  shape[0] = draft.draw_extent({shape.begin() + 1, shape.end()});
  const Named values = draft.add_input(dense.dtype, {draft.draw_extent(shape)});
  const Named starts = draft.add_indices({ir::simplify(shape[0] + 1)}, values.name, 0);
  const Named columns = draft.add_indices(values.shape, dense.name, 0);
  Expressions write(draft);
  const std::string header = open_axes(write, shape);
  Words indices{columns.name + "[k]"};
  for (std::size_t d = 1; d < shape.size(); ++d) indices.push_back(write.loops[d].name);
  const std::string reducer = write.reducer(dense.dtype);
  // It reads nothing, so no check would end a row whose bad bounds are billions apart.
  if (reducer == "first") return false;
  const std::string name = draft.new_name("T");
  return draft.add_stage(
      fmt::format("compute {0}[{1}] = {2}(({3}[k] * {4}[{5}]), axis=(k: {6}[i0]..{6}[i0 + 1]))",
                  name, header, reducer, values.name, dense.name, join(indices, ", "), starts.name),
      {name});
}

bool add_scatter(Draft& draft) {
  Random& random = draft.random;
  Expressions write(draft);
  Named base = draft.draw_tensor();
  if (random.one_in(3)) {
    base.name = draft.new_name("T");
    Expressions fill(draft);
    const std::string header = open_axes(fill, base.shape);
    if (!draft.add_stage(
            fmt::format("compute {}[{}] = {}(0)", base.name, header, spelled(base.dtype)),
            {base.name}))
      return false;
  }
  // Some dimensions are kept as they are, and the others are reached from further axes.
  Words indices(base.shape.size());
  Words ranges;
  for (std::size_t d = indices.size(); d-- > 0;) {
    if (random.one_in(3) || (d == 0 && !random.one_in(4))) continue;
    ranges.insert(ranges.begin(), write.open_range(base.shape[d]));
    indices[d] = write.loops.back().name;
  }
  for (auto more = random.pick({1, 1, 1, 2}); more > 0; --more) {
    const bool is_inner = random.one_in(4);
    const Expr extent = draft.draw_extent(write.extents());
    const std::string range = write.open_range(extent, is_inner && random.one_in(2));
    ranges.insert(is_inner ? ranges.end() : ranges.begin(), range);
  }
  std::string filter = write.filter();
  for (std::size_t d = 0; d < indices.size(); ++d) {
    if (!indices[d].empty()) continue;
    indices[d] = random.one_in(5) ? fmt::format("(({} // 2) % ({}))", write.loops.back().name,
                                                to_string(base.shape[d]))
                                  : write.gathered(base.name, d);
    if (random.one_in(5))
      filter = fmt::format(", where=(0 <= int64({}) < {})", indices[d], to_string(base.shape[d]));
  }

  Words names{draft.new_name("T")};
  Words initial{base.name};
  std::string call;
  if (random.one_in(8)) {
    names.push_back(draft.new_name("T"));
    initial.push_back(draft.add_input(base.dtype, base.shape).name);
    call = write.tuple_call(base.dtype, 0);
  } else {
    call = fill_in("{}({}", {write.reducer(base.dtype), write.value(base.dtype, random.below(2))});
  }
  return draft.add_stage(
      fmt::format("scatter ({})[{}] = {}, axis=({}){}, initial=({}))", join(names, ", "),
                  join(indices, ", "), call, join(ranges, ", "), filter, join(initial, ", ")),
      names);
}

/// A matrix of scores, perhaps symmetric; that under a mask; and a reduction of its rows or
/// columns.
bool add_masked(Draft& draft) {
  Random& random = draft.random;
  const Expr side = draft.draw_extent({});
  const Expr depth = draft.draw_extent({side, side});
  const DType dtype = random.pick({Float32, Float32, Float64});
  const std::string left = draft.add_input(dtype, {side, depth}).name;
  const std::string right = random.one_in(3) ? left : draft.add_input(dtype, {side, depth}).name;
  const std::string mask = fmt::format(
      fmt::runtime(random.pick({"(j <= (i + {0}))", "(i < (j + {0}))", "(abs((i - j)) < {0})",
                                "((i // {0}) == (j // {0}))", "((j <= i) and ((i - {0}) < j))"})),
      random.pick({1, 2, 5, 8, 16}));
  const std::string scores = draft.new_name("T");
  const std::string masked = draft.new_name("T");
  const std::string result = draft.new_name("T");
  const bool is_additive = random.one_in(2);
  const std::string element = masked + (random.one_in(3) ? "[k, i]" : "[i, k]");
  const std::string n = to_string(side);
  const std::string d = to_string(depth);
  return draft.add_stage(
             fmt::format(
                 "compute {0}[i: {1}, j: {1}] = sum(({3}[i, k] * {4}[j, k]), axis=(k: 0..{2}))",
                 scores, n, d, left, right),
             {scores}) &&
         draft.add_stage(fmt::format("compute {0}[i: {1}, j: {1}] = select({2}, {3}[i, j], {4})",
                                     masked, n, mask, scores, is_additive ? "(-inf)" : "0"),
                         {masked}) &&
         draft.add_stage(random.one_in(4)
                             ? fmt::format("compute {0}[i: {1}] = max({2}, axis=(k: 0..{1}))",
                                           result, n, element)
                             : fmt::format("compute {0}[i: {1}, j: {2}] = sum(({3}({4}) * {5}[k, "
                                           "j]), axis=(k: 0..{1}))",
                                           result, n, d, is_additive ? "exp" : "", element, right),
                         {result});
}

/// A tensor's window sums or extremes, with its borders clamped or wrapped.
bool add_box_filter(Draft& draft) {
  Random& random = draft.random;
  const Named image = draft.draw_tensor();
  if (image.shape.empty()) return false;
  Expressions write(draft);
  const std::string header = open_axes(write, image.shape);
  Words indices;
  Words ranges;
  for (std::size_t d = 0; d < image.shape.size(); ++d) {
    indices.push_back(write.loops[d].name);
    if (d + 1 < image.shape.size() && random.one_in(3)) continue;
    ranges.push_back(write.open_range(ir::make_index(random.between(2, 5))));
    indices.back() = fmt::format(
        fmt::runtime(random.pick({"clamp(({} + {} - {}), 0, {} - 1)", "(({} + {} - {}) % ({}))"})),
        indices.back(), write.loops.back().name, random.below(4), to_string(image.shape[d]));
  }
  const std::string name = draft.new_name("T");
  return draft.add_stage(
      fmt::format("compute {}[{}] = {}({}[{}], axis=({}))", name, header,
                  write.reducer(image.dtype), image.name, join(indices, ", "), join(ranges, ", ")),
      {name});
}

bool add_scan(Draft& draft) {
  Expressions write(draft);
  const std::string header = open_axes(write, related_shape(draft));
  if (write.loops.empty()) return false;
  const std::string name = draft.new_name("T");
  const DType dtype = draft.draw_type();
  if (draft.random.one_in(4)) {
    const Words names{name, draft.new_name("T")};
    return draft.add_stage(fill_in("scan ({})[{}] = {}, axis={})",
                                   {join(names, ", "), header, write.tuple_call(dtype, 1),
                                    draft.random.pick(write.loops).name}),
                           names);
  }
  return draft.add_stage(
      fill_in("scan {}[{}] = {}({}, axis={})",
              {name, header, write.reducer(dtype), write.value(dtype, draft.random.below(3)),
               draft.random.pick(write.loops).name}),
      {name});
}

}  // namespace

bool add_stage(Draft& draft) {
  const std::int64_t kind = draft.random.below(62);
  if (kind >= 61) return add_selection(draft);
  if (kind >= 53) return add_recurrence(draft);
  if (kind >= 51) return add_box_filter(draft);
  if (kind >= 48) return add_masked(draft);
  if (kind >= 47) return add_shares(draft);
  if (kind >= 43) return add_cancellation(draft);
  if (kind >= 40) return Contraction(draft, /*is_filter=*/true).add();
  if (kind < 15) return add_formula(draft, kind >= 13);
  if (kind < 25) return Contraction(draft, /*is_filter=*/false).add();
  if (kind < 32) return add_operator(draft);
  if (kind < 35) return add_scatter(draft);
  if (kind < 37) return add_pair(draft);
  return kind < 39 ? add_scan(draft) : add_sparse_product(draft);
}

}  // namespace texc::fuzz
