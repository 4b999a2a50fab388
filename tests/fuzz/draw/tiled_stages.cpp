// What a GPU runs in warp tiles: attention, and products of halves or bytes.

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "fuzz/draw/stages.h"
#include "ir/node.h"

namespace texc::fuzz {
namespace {

class TiledStages {
 public:
  explicit TiledStages(Draft& draft) : draft_(draft), random_(draft.random) {}

  bool add_product() {
    const bool is_integer = random_.one_in(4);
    const DType left = is_integer ? random_.pick({Int8, UInt8}) : random_.pick({Float16, BFloat16});
    const DType right = is_integer ? random_.pick({Int8, UInt8}) : left;
    const Expr depth = draft_.draw_extent({rows_, keys_});
    const char* wide = is_integer ? "int32" : random_.pick({"float32", ""});
    std::string term =
        fmt::format("{0}({1}) * {0}({2})", wide, matrix(left, rows_, depth, "i", "k"),
                    matrix(right, keys_, depth, "j", "k"));
    if (*wide == 'f' && random_.one_in(4)) term += " * 0.75";
    const std::string range = random_.pick(
        {"0..{}", "0..{}", "0..{}", "1..{}", "0..{}, where=j <= i", "0..{}, where=k <= i"});
    return add(fmt::format("[i: {}, j: {}] = sum({}, axis=k: {})", to_string(rows_),
                           to_string(keys_), term, fill_in(range, {to_string(depth)})));
  }

  bool add_attention() {
    const DType dtype = random_.pick({Float32, Float16, Float16, BFloat16});
    const std::int64_t group = random_.pick({1, 1, 1, 2, 3});
    const Expr heads = ir::make_index(random_.pick({1, 1, 2}));
    const Expr depth = ir::make_index(random_.pick({8, 11, 16, 24}));
    const Expr width = ir::make_index(random_.pick({1, 5, 8, 16, 20}));
    if (!draft_.can_afford({heads * group, rows_, keys_, ir::make_index(8)})) return false;
    const auto input = [&](const Expr& count, const Expr& length, const Expr& features) {
      return draft_.add_input(dtype, {count, length, features}).name;
    };
    const std::string queries = input(heads * group, rows_, depth);
    const std::string keys = input(heads, keys_, depth);
    const std::string values = input(heads, keys_, width);
    std::string score =
        fmt::format("sum(float32({}[h, i, c]) * float32({}[h // {}, j, c]), axis=c: 0..{}) * 0.125",
                    queries, keys, group, to_string(depth));
    if (random_.one_in(4))
      score += fmt::format(" + {}[i, j]", draft_.add_input(Float32, {rows_, keys_}).name);
    if (random_.one_in(2))
      score = fmt::format(
          "select({}, {}, -inf)",
          random_.pick({"j <= i", "j < i", "j >= i + 20", "abs(i - j) < 5", "i // 8 == j // 8"}),
          score);

    const std::string rows =
        fmt::format("h: {}, i: {}", to_string(heads * group), to_string(rows_));
    const std::string each_key = fmt::format("[{}, j: {}] = ", rows, to_string(keys_));
    const std::string over_keys = fmt::format("axis=j: 0..{}", to_string(keys_));
    if (!add(each_key + score)) return false;
    const std::string scores = last_ + "[h, i, j]";
    if (!add(fmt::format("[{}] = max({}, {})", rows, scores, over_keys)) ||
        !add(fmt::format("{}exp({} - {}[h, i])", each_key, scores, last_)))
      return false;
    std::string weight = last_ + "[h, i, j]";
    if (!add(fmt::format("[{}] = sum({}, {})", rows, weight, over_keys))) return false;
    std::string division = fmt::format(" / {}[h, i]", last_);
    if (random_.one_in(2)) weight += std::exchange(division, "");
    if (!random_.one_in(4)) weight = fmt::format("{}({})", to_string(dtype), weight);
    return add(fmt::format("[{}, c: {}] = sum(float32({}) * float32({}[h // {}, j, c]), {}){}",
                           rows, to_string(width), weight, values, group, over_keys, division));
  }

 private:
  bool add(const std::string& definition) {
    last_ = draft_.new_name("T");
    return draft_.add_stage("compute " + last_ + definition, {last_});
  }

  std::string matrix(DType dtype, const Expr& own, const Expr& depth, const char* index,
                     const char* step) {
    return random_.one_in(2)
               ? fmt::format("{}[{}, {}]", draft_.add_input(dtype, {own, depth}).name, index, step)
               : fmt::format("{}[{}, {}]", draft_.add_input(dtype, {depth, own}).name, step, index);
  }

  Draft& draft_;
  Random& random_;
  Expr rows_ = draft_.draw_extent({ir::make_index(64)});
  Expr keys_ = draft_.draw_extent({rows_, ir::make_index(16)});
  std::string last_;
};

}  // namespace

bool add_tiled_stages(Draft& draft) {
  TiledStages stages(draft);
  return draft.random.one_in(2) ? stages.add_attention() : stages.add_product();
}

}  // namespace texc::fuzz
