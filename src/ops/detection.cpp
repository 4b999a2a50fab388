// Operators on boxes. A box is two opposite corners, with x before y.

#include <array>

#include "ops/library.h"
#include "ops/sorting.h"
#include "ops/types.h"
#include "texc/recurrence.h"

namespace texc::ops {
namespace {

void expect_boxes(const Call& call, const Tensor& boxes, int rank) {
  expect_float(boxes);
  expect_rank(boxes, rank);
  call.require(boxes.shape().back() == 4, "a box has 4 coordinates, but these have {}",
               {boxes.shape().back()});
}

/// The samples of each bin of each box, along one dimension of the image.
class BinSamples {
 public:
  struct Tap {
    Expr pixel;
    Expr weight;
    Expr is_inside;
  };

  BinSamples(const Call& call, int d, const Expr& bins)
      : length_(call.input(0).shape()[d + 2]),
        fixed_count_(call.integer("samples")),
        per_box_(measured(call, d, bins)) {}

  Expr count(const Expr& box) const {
    return fixed_count_ > 0 ? Expr(fixed_count_) : cast(per_box_[Samples](box), Int64);
  }

  /// One of the two pixels around a sample.
  Tap tap(const Expr& box, const Expr& bin, const Expr& sample, const Expr& side) const {
    const Expr width = per_box_[BinWidth](box);
    const Expr place = per_box_[Start](box) + bin * width +
                       (cast(sample, width.dtype()) + 0.5) * width / count(box);
    const Expr within = clamp(place, 0, cast(length_ - 1, place.dtype()));
    const Expr part = within - floor(within);
    return {clamp(cast(floor(within), Int64) + side, 0, length_ - 1),
            select(side == 0, 1 - part, part), place >= -1 && place <= length_};
  }

 private:
  /// The results of `measured`.
  enum Measure : std::uint8_t { Start, BinWidth, Samples };

  /// For each box: where it starts, the width of a bin, and how many samples a bin has.
  Tensors measured(const Call& call, int d, const Expr& bins) const {
    const Tensor& boxes = call.input(1);
    const bool is_aligned = call.flag("aligned");
    const Axis box = axis(boxes.shape()[0], "box");
    const auto end = [&](int corner) {
      return widened(boxes(box, 2 * corner + 1 - d), call.input(0).dtype()) * call.number("scale") -
             (is_aligned ? 0.5 : 0.0);
    };
    const Expr width = (is_aligned ? end(1) - end(0) : maximum(end(1) - end(0), 1)) / bins;
    // The cap bounds the work for a box that is far larger than the image.
    const Expr count = minimum(ceil(stop_gradient(width)), cast(4 * length_, width.dtype()));
    const std::string stem = call.name(d == 0 ? "y" : "x");
    return compute({box}, {end(0), width, cast(count, Int32)},
                   {stem + "_start", stem + "_width", stem + "_samples"});
  }

  Expr length_;
  std::int64_t fixed_count_;  ///< If it is not positive, each box has its own.
  Tensors per_box_;
};

Tensors roi_align(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& images = call.input(2);
  expect_float(x);
  expect_rank(x, 4);
  expect_boxes(call, call.input(1), 2);
  expect_integers(images);
  expect_rank(images, 1);
  require_same_extent(call, call.input(1), 0, images, 0);
  const Shape size = call.sizes("size");
  if (size.empty() || size.size() > 2)
    fail("size must have 1 or 2 values, but has {}", size.size());
  const bool is_mean = choice_of("mode", call.text("mode"), {"avg", "max"}) == 0;
  const std::array along{BinSamples(call, 0, size.front()), BinSamples(call, 1, size.back())};

  return {tabulate({images.shape()[0], x.shape()[1], size.front(), size.back()}, call.name(),
                   [&](const Indices& at) {
                     const Expr& box = at[0];
                     const std::vector<Axis> steps{reduce_axis(0, along[0].count(box), "sy"),
                                                   reduce_axis(0, along[1].count(box), "sx"),
                                                   axis(2, "ty"), axis(2, "tx")};
                     const BinSamples::Tap row = along[0].tap(box, at[2], steps[0], steps[2]);
                     const BinSamples::Tap column = along[1].tap(box, at[3], steps[1], steps[3]);
                     const Expr pixel = widened(x(images(box), at[1], row.pixel, column.pixel));
                     const Expr term = select(row.is_inside && column.is_inside, pixel, 0) *
                                       (row.weight * column.weight);
                     const Expr count =
                         maximum(along[0].count(box), 0) * maximum(along[1].count(box), 0);
                     return cast(is_mean ? sum(term, steps) / maximum(count, 1)
                                         : select(count > 0, max(term, steps), 0),
                                 x.dtype());
                   })};
}

/// The candidates of each class are sorted, and each then stays unless a better one that stayed
/// overlaps it. Only as many take part as the fullest class has above the least score.
Tensors non_max_suppression(const Call& call) {
  const Tensor& boxes = call.input(0);
  const Tensor& scores = call.input(1);
  expect_boxes(call, boxes, 3);
  expect_float(scores);
  expect_rank(scores, 3);
  require_same_extent(call, boxes, 0, scores, 0);
  require_same_extent(call, boxes, 1, scores, 2);
  for (std::size_t i = 2; i < call.inputs().size(); ++i) expect_rank(call.input(i), 0);
  const Expr most_overlap = widened(call.input(2)(), boxes.dtype());
  const auto is_eligible = [&](const Expr& score) {
    return call.inputs().size() > 4 ? score > call.input(4)() : !isnan(score);
  };

  const Shape classes = part_of(scores.shape(), 0, 2);
  const Tensor eligible = tabulate(scores.shape(), call.name("eligible"), [&](const Indices& at) {
    return select(is_eligible(scores(at)), scores(at), min_value(scores.dtype()));
  });
  const std::vector<Axis> all = axes_over(classes, "c");
  const Axis each = axis(boxes.shape()[1], "k");
  const Expr fullest = max(sum(is_eligible(scores(all[0], all[1], each)), each), all);
  const Expr candidates = size_from(maximum(fullest, 0), call.name("candidates"));
  const Tensor order =
      sorted_along(eligible, 2, candidates, true, {call.name("sorted"), call.name("order")})[1];

  const std::vector<Axis> axes = axes_of(order.shape());
  const Indices here = indices_of(axes);
  std::vector<Expr> measures;
  for (const int d : {0, 1}) {
    const auto corner = [&](int which) {
      return widened(boxes(here[0], order(here), 2 * which + d));
    };
    measures.insert(measures.end(), {minimum(corner(0), corner(1)), maximum(corner(0), corner(1))});
  }
  measures.push_back((measures[1] - measures[0]) * (measures[3] - measures[2]));
  const Tensors sides = compute(axes, measures,
                                {call.name("left"), call.name("right"), call.name("top"),
                                 call.name("bottom"), call.name("area")});

  const auto stays = [&](const Tensor& kept, const Indices& at) {
    const Axis k = reduce_axis(0, at[2], "k");
    const Indices other = with(at, 2, k);
    const auto shared = [&](int low) {
      return maximum(minimum(sides[low + 1](at), sides[low + 1](other)) -
                         maximum(sides[low](at), sides[low](other)),
                     0);
    };
    const Expr area = shared(0) * shared(2);
    const Expr overlaps = area / (sides[4](at) + sides[4](other) - area) > most_overlap;
    return is_eligible(scores(at[0], at[1], order(at))) &
           (sum(cast(kept(other) & overlaps, Int32), k) == 0);
  };
  Tensor kept = recurrence(order.shape(), Bool, stays, call.name("kept"));
  if (call.inputs().size() > 3) {
    const Tensor rank = scan(axes, kept(here), axes[2], sum, call.name("rank"));
    kept = tabulate(order.shape(), call.name("best"),
                    [&](const Indices& at) { return kept(at) & (rank(at) <= call.input(3)()); });
  }
  const Tensor places = apply_operator("nonzero", {kept}, {}, {call.name("places")})[0];
  return {tabulate(places.shape(), call.name(), [&](const Indices& at) {
    return select(at[1] < 2, places(at),
                  order(places(at[0], 0), places(at[0], 1), places(at[0], 2)));
  })};
}

}  // namespace

std::vector<Operator> detection_operators() {
  return {
      {"roi_align",
       "Each box of its image in bins of this size, as torchvision; 0 samples adapts to the box.",
       {"x", "boxes", "images"},
       {{"size", Kind::Sizes},
        {"scale", Kind::Number, 1.0},
        {"samples", Kind::Integer, 0},
        {"aligned", Kind::Flag, true},
        {"mode", Kind::Text, "avg"}},
       roi_align},
      {"non_max_suppression",
       "Image, class and number of each box that no better one overlaps more than so; scores is "
       "[image, class, box].",
       {"boxes", "scores", "overlap", "limit?", "least_score?"},
       {},
       non_max_suppression},
  };
}

}  // namespace texc::ops
