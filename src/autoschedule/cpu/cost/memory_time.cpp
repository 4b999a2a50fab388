// The traffic into each cache follows from footprints, loop by loop from the inside out. If all
// that one step of a loop touches fits in the cache, what the next step shares with it is not
// fetched again. If not, each step fetches as much as the first.

#include "autoschedule/cpu/cost/memory_time.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A cache keeps all of a footprint that fills it to the first share, and none at the second.
constexpr double share_all_kept = 0.55;
constexpr double share_none_kept = 1.2;
/// A line that no prefetcher foresees takes longer than a streamed one. The core awaits several at
/// once, but fewer if many instructions lie between them: each so many add the streamed time again.
constexpr double instructions_per_wait = 12;
/// Stores are awaited this much less well than the quickest loads.
constexpr double store_waits = 3;
/// To copy a vector.
constexpr double copy_cycles = 3;

constexpr auto line = static_cast<double>(cache_line);

/// A number for each of L1, L2 and L3.
using ByCache = std::array<double, 3>;

struct Footprint {
  double bytes = 0;
  double runs = 0;  ///< Of neighbouring lines.
  /// What it takes of a cache. Runs that are a power of two apart share few sets, so they take up
  /// the room between them.
  double room = 0;
  /// How many of the prefetcher's streams it takes. Runs that share a set evict what is fetched for
  /// each other, so they count more.
  double streams = 1;
};

/// What an operand touches while each dimension runs through its span.
Footprint footprint_of(const CostModel::Facts& facts, const CostModel::Operand& operand,
                       const std::vector<double>& spans, Guess guess, bool is_dense) {
  const auto way_bytes = static_cast<std::int64_t>(facts.machine.l1_way_bytes);
  double run = operand.element_bytes;
  double runs = 1;
  double rows = 1;  // Runs that are `row_stride` apart. A window's steps overlap with them.
  double row_stride = 0;
  std::int64_t period = way_bytes;
  bool is_gathered = false;
  for (std::size_t i = 0; i < operand.moving.size(); ++i) {
    const std::size_t d = operand.moving[i];
    const auto stride = static_cast<double>(operand.access->strides[d]);
    if (spans[d] <= 1) continue;
    if (i >= operand.regular) {
      runs *= spans[d];
      period = cache_line;
      is_gathered = true;
    } else if (row_stride == 0 && stride <= (is_dense ? run : std::max(run, line))) {
      run += stride * (spans[d] - 1);
    } else if (stride < row_stride * rows) {
      rows += stride / row_stride * (spans[d] - 1);
    } else {
      runs *= std::exchange(rows, spans[d]);
      row_stride = stride;
      period = std::gcd(period, operand.access->strides[d]);
    }
  }
  runs *= rows;
  const double most = std::max(operand.buffer_bytes[guess], line);
  if (is_dense) return {run * runs, 1, run * runs};
  // A run that starts within a line reaches further into the last.
  const double lines =
      operand.straddles_lines ? run + line - operand.element_bytes : std::max(run, line);
  const double bytes = std::min(lines * runs, most);
  return {bytes, bytes / lines,
          runs > 1
              ? std::min(std::max(lines, share_all_kept * static_cast<double>(period)) * runs, most)
              : bytes,
          is_gathered ? INFINITY : bytes / lines * (period == way_bytes ? 3 : 1)};
}

double kept_share(double footprint, double capacity) {
  return std::clamp((share_none_kept - footprint / capacity) / (share_none_kept - share_all_kept),
                    0.0, 1.0);
}

/// An operand's way through the caches, or that of its packed copy.
struct Stream {
  enum class Kind : std::uint8_t { InPlace, Copy, SourceOfCopy };
  const CostModel::Operand* operand;
  Kind kind;
  bool is_prefetched;
  std::size_t first_level;  ///< It is touched only outside the loops before this one.
  std::size_t last_level;   ///< The loops from here on touch the same memory again.
  Footprint footprint = {};
  double followed = 1;   ///< The share of its runs that the prefetcher keeps track of.
  double run_bytes = 0;  ///< As the prefetcher sees them.
  ByCache misses = {};   ///< In bytes.
  double tile_bytes = 0;
  double copied_bytes = 0;
};

std::vector<Stream> streams_of(const CostModel::Facts& facts, const Tiling& tiling,
                               const LoopLevels& loops) {
  using enum Stream::Kind;
  const std::size_t all = loops.levels.size();
  std::vector<Stream> streams;
  streams.reserve(facts.operands.size() + tiling.packed.size());
  for (std::size_t i = 0; i < facts.operands.size(); ++i) {
    const CostModel::Operand& operand = facts.operands[i];
    const bool is_write = i + 1 == facts.operands.size();
    const bool is_column = !is_write && tiling.vector && operand.access->moves(*tiling.vector);
    const bool is_prefetched = tiling.prefetches && is_column;
    if (!tiling.packs(i)) {
      if (!operand.is_duplicate)
        streams.push_back(
            {&operand, InPlace, is_prefetched, is_write ? loops.first_tile_level : 0, all});
      continue;
    }
    const bool is_per_block =
        is_column && !tiling.reduces_lanes(facts.analysis) && operand.runs_per_copy.large == 1;
    const std::size_t level = is_per_block ? loops.first_block_level : all;
    streams.push_back({&operand, Copy, is_prefetched && !is_per_block, 0, level});
    streams.push_back({&operand, SourceOfCopy, is_prefetched, level, all});
  }
  return streams;
}

/// Counts what each stream misses in each cache, and then prices those misses.
class Traffic {
 public:
  Traffic(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops, Guess guess)
      : facts_(facts),
        tiling_(tiling),
        guess_(guess),
        threads_(tiling.is_parallel ? std::min<double>(facts.target.threads, loops.tasks) : 1),
        capacities_{static_cast<double>(facts.target.l1_bytes),
                    static_cast<double>(facts.target.l2_bytes), machine_.l3_bytes / threads_},
        levels_(loops.levels),
        spans_(facts.extents.size()),
        streams_(streams_of(facts, tiling, loops)) {
    // One thread has its share of the outermost loops.
    double sharers = threads_;
    for (std::size_t i = levels_.size(); i-- > 0 && sharers > 1;) {
      const double taken = std::min(sharers, levels_[i].steps);
      levels_[i].steps /= taken;
      sharers /= taken;
    }
    for (std::size_t d = 0; d < spans_.size(); ++d)
      spans_[d] = std::min(static_cast<double>(tiling.cuts[d].tile), facts.extents[d][guess]);
    for (std::size_t level = 0; level <= levels_.size(); ++level) take_in(level);
    for (Stream& stream : streams_) count_all_threads(stream);
  }

  MemoryTime time(double step_instructions) const {
    MemoryTime time;
    for (const Stream& stream : streams_) add_time(stream, step_instructions, time);
    return time;
  }

 private:
  /// Grows the footprints and the misses by one more loop. Level 0 is the tile itself.
  void take_in(std::size_t level) {
    const double steps = level == 0 ? 1 : levels_[level - 1].steps;
    if (level > 0) spans_[levels_[level - 1].dimension] *= steps;
    const ByCache inner_room = std::exchange(room_, {});
    for (Stream& stream : streams_) {
      if (level < stream.first_level) continue;
      const bool is_first = level == stream.first_level;
      const Footprint inner = stream.footprint;
      if (is_first || (level <= stream.last_level &&
                       stream.operand->access->moves(levels_[level - 1].dimension)))
        stream.footprint = footprint(stream, stream.kind == Stream::Kind::Copy);
      // What is copied passes through, but what is fetched ahead has to stay.
      if (stream.kind != Stream::Kind::SourceOfCopy || stream.is_prefetched || !is_first)
        take_room(stream);
      if (is_first) {
        start(stream);
      } else {
        repeat(stream, steps, inner, inner_room);
      }

      // The prefetcher loses track among too many runs.
      const Footprint& now = stream.footprint;
      if (now.runs < inner.runs && stream.followed < 1) stream.followed = 0;
      stream.followed = std::min(
          stream.followed, std::clamp(1 - std::log2(now.streams / machine_.streams) / 3, 0.0, 1.0));
    }
  }

  Footprint footprint(const Stream& stream, bool is_dense) const {
    return footprint_of(facts_, *stream.operand, spans_, guess_, is_dense);
  }

  void take_room(const Stream& stream) {
    const Footprint& now = stream.footprint;
    room_[0] += now.room;
    room_[1] += now.room;
    // All threads gather from one table, and the last cache holds it once.
    room_[2] += now.streams == INFINITY
                    ? std::min(now.room, stream.operand->buffer_bytes[guess_] / threads_)
                    : now.room;
  }

  /// At a stream's first level, all that it touches is a miss.
  void start(Stream& stream) const {
    const Footprint& now = stream.footprint;
    stream.run_bytes = now.bytes / now.runs;
    stream.misses.fill(now.bytes);
    stream.tile_bytes = now.bytes;
    if (stream.kind == Stream::Kind::SourceOfCopy)
      stream.copied_bytes = footprint(stream, /*is_dense=*/true).bytes;
  }

  /// Each of a loop's `steps` touches `inner` of the stream, and `inner_room` of all streams.
  void repeat(Stream& stream, double steps, const Footprint& inner,
              const ByCache& inner_room) const {
    const Footprint& now = stream.footprint;
    // The prefetcher follows a run across this loop, as far as it keeps track.
    const double run = now.bytes / now.runs;
    stream.run_bytes *= std::pow(std::min(run * inner.runs / inner.bytes, steps), stream.followed);
    stream.copied_bytes *= steps;
    const double shared = std::max(steps * inner.bytes - now.bytes, 0.0);
    for (std::size_t cache = 0; cache < capacities_.size(); ++cache) {
      stream.misses[cache] = std::max(
          steps * stream.misses[cache] - kept_share(inner_room[cache], capacities_[cache]) * shared,
          now.bytes);
    }
  }

  /// Makes the misses those of all threads, less what is still in the caches when the nest starts.
  void count_all_threads(Stream& stream) const {
    const CostModel::Operand& operand = *stream.operand;
    const bool is_fresh_copy =
        stream.kind == Stream::Kind::Copy && operand.runs_per_copy.large == 1;
    for (std::size_t cache = 0; cache < capacities_.size(); ++cache) {
      const double distance =
          is_fresh_copy ? std::min(room_[cache], 2 * stream.footprint.room)
                        : std::max(operand.reuse_distance[guess_] / threads_, room_[cache]);
      const double kept = kept_share(distance, capacities_[cache]) * stream.footprint.bytes;
      stream.misses[cache] = threads_ * (stream.misses[cache] - kept);
    }
  }

  /// The cycles lost at the starts of a stream's runs, before the prefetcher is ahead.
  double run_starts(const Stream& stream, double step_instructions) const {
    const bool is_write = stream.operand == &facts_.operands.back();
    const double waits =
        is_write ? store_waits / 2
        : stream.kind == Stream::Kind::SourceOfCopy
            ? 0.5
            : std::max(step_instructions / instructions_per_wait * line / stream.tile_bytes, 0.5);
    const auto starts = [&](const Bandwidth& level, double bytes) {
      return bytes * std::min(level.run_cycles / stream.run_bytes, waits / level.bytes_per_cycle);
    };
    const double in_l2 = starts(machine_.l2, stream.misses[0]);
    // The next block of a group goes on where this one ends.
    if (stream.is_prefetched || (facts_.is_in_group && stream.followed == 1)) return in_l2;
    return in_l2 + (starts(machine_.l3, stream.misses[1] - stream.misses[2]) +
                    starts(machine_.memory, stream.misses[2]));
  }

  /// The cycles of the instructions that pack a stream.
  double copying_cycles(const Stream& source) const {
    const CostModel::Operand& operand = *source.operand;
    const AccessAnalysis& analysis = facts_.analysis;
    const double vectors = threads_ * source.copied_bytes / operand.element_bytes / analysis.lanes;
    const bool is_contiguous = operand.access->steps[tiling_.vector.value()] <= Step::Next;
    const double rearranging = is_contiguous                     ? 0
                               : tiling_.reduces_lanes(analysis) ? analysis.lanes
                                                                 : machine_.shuffle;
    return vectors * (copy_cycles + rearranging);
  }

  void add_time(const Stream& stream, double step_instructions, MemoryTime& time) const {
    const double near = stream.misses[0] / machine_.l2.bytes_per_cycle;
    const double far = (stream.misses[1] - stream.misses[2]) / machine_.l3.bytes_per_cycle +
                       stream.misses[2] / machine_.memory.bytes_per_cycle;
    const double exposed = run_starts(stream, step_instructions);
    // What is fetched a block ahead leaves the L1 cache again before its turn.
    if (stream.is_prefetched) time.from_l2 += stream.misses[1] / machine_.l2.bytes_per_cycle;
    if (stream.kind != Stream::Kind::SourceOfCopy) {
      time.from_l2 += near;
      time.exposed += exposed;
      (stream.is_prefetched ? time.prefetched : time.awaited) += far;
      return;
    }

    const double copying = std::max(copying_cycles(stream), near);
    // Each block's copy overwrites the last one's, but the lines of a whole copy must be fetched.
    const double writing = stream.first_level == levels_.size() ? far : 0;
    const double runs = stream.operand->runs_per_copy[guess_];
    time.exposed += (copying + writing + exposed + (stream.is_prefetched ? 0 : far)) / runs;
    if (stream.is_prefetched) time.prefetched += far / runs;
  }

  const CostModel::Facts& facts_;
  const Machine& machine_ = facts_.machine;
  const Tiling& tiling_;
  Guess guess_;
  double threads_;
  ByCache capacities_;
  std::vector<LoopLevels::Level> levels_;  ///< The loops that one thread runs.
  std::vector<double> spans_;              ///< What the levels so far cover of each dimension.
  std::vector<Stream> streams_;
  ByCache room_ = {};  ///< What those levels take of each cache.
};

}  // namespace

double bytes_touched(const CostModel::Facts& facts, const CostModel::Operand& operand,
                     Guess guess) {
  std::vector<double> spans;
  for (const ByGuess& extent : facts.extents) spans.push_back(extent[guess]);
  return footprint_of(facts, operand, spans, guess, false).bytes;
}

MemoryTime memory_time(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops,
                       Guess guess, double step_instructions) {
  MemoryTime time = Traffic(facts, tiling, loops, guess).time(step_instructions);
  if (loops.parts > 1) {
    const Machine& machine = facts.machine;
    const double results = bytes_touched(facts, facts.operands.back(), guess);
    time.combining_parts =
        machine.l3.run_cycles + loops.parts * results / machine.memory.bytes_per_cycle;
  }
  return time;
}

}  // namespace texc::autoschedule
