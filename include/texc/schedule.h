#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "texc/expr.h"

namespace texc {

namespace schedule {
struct Directive;
}

/// How to compute a program: a list of directives that name its stages and loops. A loop is
/// written "Stage.axis". The empty schedule is the plain loop nest. Each method adds the directive
/// that has its name in `.te` files, and returns this schedule.
///
/// A schedule is only data. It meets a program in `build`, which refuses a directive that does not
/// apply or that could change the answer. docs/schedules.md gives each one's legality and cost.
class Schedule {
 public:
  /// The empty schedule.
  Schedule();
  Schedule(const Schedule&);
  Schedule(Schedule&&) noexcept;
  Schedule& operator=(const Schedule&);
  Schedule& operator=(Schedule&&) noexcept;
  ~Schedule();

  /// Makes two loops of one; the inner has `factor` steps. They are called `axis_outer` and
  /// `axis_inner` unless named.
  Schedule& split(std::string_view loop, std::int64_t factor, std::string_view outer = {},
                  std::string_view inner = {});
  /// The same, but the outer loop has `parts` steps.
  Schedule& partition(std::string_view loop, std::int64_t parts, std::string_view outer = {},
                      std::string_view inner = {});
  /// Splits two loops of a stage, and puts both outer loops outside both inner ones.
  Schedule& tile(std::string_view first, std::string_view second, std::int64_t first_factor,
                 std::int64_t second_factor);
  /// Makes one loop of two adjacent ones. It is called `outer_inner` unless named.
  Schedule& fuse(std::string_view outer, std::string_view inner, std::string_view fused = {});
  /// Puts these loops of `stage` in this order, outermost first. The others stay where they are.
  Schedule& reorder(std::string_view stage, const std::vector<std::string>& axes);

  /// Writes out each step of a loop of constant extent.
  Schedule& unroll(std::string_view loop);
  /// Runs a loop of constant extent as one vector; a reduce axis keeps a partial result per lane.
  Schedule& vectorize(std::string_view loop);
  /// Shares a loop among threads; a reduce axis keeps a partial result per step.
  Schedule& parallel(std::string_view loop);
  /// The same, but only in calls where the stage and those inside it compute more than `points`
  /// elements or steps of a reduction.
  Schedule& parallel_above(std::string_view loop, std::int64_t points);
  /// Asks the cache for what the loop will read of `tensor`, `distance` steps from now.
  Schedule& prefetch(std::string_view tensor, std::string_view loop, std::int64_t distance);

  /// Puts the stage's expression wherever it is read.
  Schedule& compute_inline(std::string_view stage);
  /// Computes, in each step of `loop`, just the part of `stage` which that step reads.
  Schedule& compute_at(std::string_view stage, std::string_view loop);
  /// Computes a reader of a recurrence within its loop, as soon as what it reads is there.
  Schedule& compute_with(std::string_view stage, std::string_view loop);
  /// Makes `reader` read `tensor` from a copy, a new stage called `tensor_cache` unless named.
  /// With "Stage.axis" for `reader`, only the reads that vary along that axis change.
  Schedule& cache_read(std::string_view tensor, std::string_view reader,
                       std::string_view name = {});
  /// Makes `reader` too read from `copy`, which `cache_read` has made for another stage.
  Schedule& read_copy(std::string_view copy, std::string_view reader);
  /// Gives `reader` a twin of `stage` to read, `stage_again` unless named, with its own schedule.
  Schedule& recompute(std::string_view stage, std::string_view reader, std::string_view name = {});
  /// Moves the stage's work to a new stage, `stage_local` unless named, from which it then copies.
  Schedule& cache_write(std::string_view stage, std::string_view name = {});
  /// Stores a stage with its dimensions in this order. "j/16" and "j%16" are the halves of axis j.
  Schedule& layout(std::string_view stage, const std::vector<std::string>& dimensions);
  /// Moves a reduction to a new stage, `stage_partial` unless named, with a result for each step of
  /// the reduce loop `loop`. The stage itself then combines those.
  Schedule& rfactor(std::string_view loop, std::string_view name = {});
  /// Makes `stage` also compute `sibling`, a reduction over the same ranges, in one pass.
  Schedule& merge(std::string_view stage, std::string_view sibling);
  /// Moves what a reduction would repeat in each step of `loop` to a new stage, `stage_hoisted`.
  Schedule& hoist(std::string_view loop);
  /// Applies the scales of quantised operands to their sum, and not to each of its terms.
  Schedule& hoist_scales(std::string_view stage);
  /// Stores the narrow constants that vary along `loop` several to a word, in `stage_words`.
  Schedule& repack(std::string_view loop);
  /// Reduces each row of a sliding window once, in a new stage `stage_rows` unless named.
  Schedule& separate(std::string_view loop, std::string_view name = {});
  /// Writes out a reduction of a few steps as plain arithmetic, which can be inlined.
  Schedule& expand(std::string_view stage);
  /// Moves a scatter's arithmetic that depends on `loop` alone to `stage_updates`, unless named.
  Schedule& precompute(std::string_view loop, std::string_view name = {});
  /// Computes one triangle of a symmetric reduction, in a new stage `stage_half` unless named.
  Schedule& mirror(std::string_view row, std::string_view column, std::string_view name = {});
  /// Makes a strided transposed window a plain one for each phase, in `stage_phases` unless named.
  Schedule& polyphase(std::string_view stage, std::string_view name = {});
  /// Computes both parts of a complex product as one real one, `stage_stacked` unless named.
  Schedule& stack(std::string_view stage, std::string_view sibling, std::string_view name = {});
  /// Finds a sum of exponentials together with their maximum, `steps` at a time.
  Schedule& one_pass(std::string_view stage, std::int64_t steps);
  /// Makes attention a recurrence over `steps` keys at a time, given its maximum. With several
  /// `runs`, each has a share of the keys, and they can go side by side.
  Schedule& online_softmax(std::string_view stage, std::int64_t steps, std::int64_t runs = 1);
  /// Cuts a scan into parts of `steps`, which can run side by side.
  Schedule& split_scan(std::string_view scan, std::int64_t steps);
  /// Makes one scatter of a chain of sums, with a loop `update` over their updates.
  Schedule& merge_scatters(std::string_view scatter);
  /// Computes a window of three taps along this loop in fewer multiplications, less accurately.
  Schedule& winograd(std::string_view loop);
  /// The same for narrow integers, and exactly: 2, 3 or 4 neighbouring `results` at a time.
  Schedule& integer_winograd(std::string_view loop, std::int64_t results);

  /// On a GPU, spreads a loop over "blockIdx.x", "threadIdx.y" and so on. Threads that share a
  /// reduce axis combine their results; those that share a scatter's axis update atomically.
  Schedule& bind(std::string_view loop, std::string_view gpu_axis);
  /// Keeps a stage in "shared" memory, for a whole block, or in each thread's "registers".
  Schedule& scope(std::string_view stage, std::string_view memory);
  /// Leaves `elements` unused after each row of a stage, to spread its columns over banks.
  Schedule& pad(std::string_view stage, std::int64_t elements);
  /// Fetches the next step's part of a shared stage while this step's is in use.
  Schedule& double_buffer(std::string_view stage);
  /// Keeps `stages` buffers for a shared stage, and copies to them asynchronously, steps ahead.
  Schedule& pipeline(std::string_view stage, std::int64_t stages);
  /// Permutes the pieces of each row of a shared stage, to spread its columns over banks.
  Schedule& swizzle(std::string_view stage);
  /// Starts `loop` early, so that every so many steps reach 16 aligned bytes of `tensor`.
  Schedule& align(std::string_view loop, std::string_view tensor);
  /// Runs this loop and the two inside it, a matrix product, on a warp's tensor cores.
  /// With the name of a CPU's dot-product instruction, takes several steps of `loop` at once.
  Schedule& tensorize(std::string_view loop, std::string_view instruction = {});
  /// On a GPU, sorts a scatter's updates by where they go, and so makes it an ordinary reduction.
  Schedule& sort(std::string_view scatter);

  /// Forks the schedule on a condition over sizes. Where it holds, `alternative` follows the
  /// directives so far, in place of the later ones.
  Schedule& specialize(const Expr& condition, const Schedule& alternative);

  /// Adds a directive other than `specialize` in its `.te` spelling, such as "split C.i 6".
  Schedule& add(std::string_view directive);
  /// Adds a remark, which `to_string` prints at this place.
  Schedule& comment(std::string text);

  /// Internal.
  const std::vector<schedule::Directive>& directives() const { return directives_; }
  Schedule& append(schedule::Directive directive);

 private:
  std::vector<schedule::Directive> directives_;
};

/// The schedule as a `schedule { ... }` block for a `.te` file.
std::string to_string(const Schedule& schedule);

/// How one of the directives that `Schedule::add` takes is written.
struct DirectiveForm {
  std::string name;
  std::vector<std::string> parameters;  ///< One that ends in "?" may be left out.
  std::vector<std::string> new_names;   ///< The parameters that may follow `as`.
  std::string example;
  std::string summary;
};

/// All of those, in alphabetical order.
std::vector<DirectiveForm> directive_forms();

}  // namespace texc
