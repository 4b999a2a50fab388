#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "interpreter/evaluator.h"

namespace texc::interpreter {

/// Computes one stage into the environment: whole, or a step of a recurrence at a time.
class StageRunner {
 public:
  /// Some dimensions, each with the one index along it that is wanted.
  using Slice = std::vector<std::pair<std::size_t, std::int64_t>>;

  /// `stage` is what to evaluate for `key`. Its results get their memory now.
  StageRunner(ir::Stage stage, const ir::Stage* key, Environment& environment);

  void run(const Slice& slice = {});
  std::int64_t extent(std::size_t dimension) const { return result_.shape[dimension]; }

 private:
  using Step = Evaluator::Step;

  void prepare();
  void put(std::size_t output, std::int64_t offset, Scalar value) const;
  /// The offset of the element at which the loops over `elements_` are.
  std::int64_t offset() const;
  /// That of the element that the present update of a scatter writes.
  std::int64_t destination();

  void compute();
  void scatter();
  void scan();
  void sort();
  void call_host() const;

  ir::Stage stage_;
  const Environment& environment_;
  Evaluator evaluate_;
  Contents& result_;
  std::int64_t size_ = 0;

  bool is_prepared_ = false;
  Evaluator::Nest elements_{};
  Evaluator::Nest updates_{};  ///< Of a scatter.
  Evaluator::Fold fold_{};
  Step* where_ = nullptr;
  std::vector<Step*> index_;
  std::vector<Step*> values_;
  /// Those of each element of a scatter, or of each line of a scan that is open.
  std::vector<Scalar> totals_;
};

}  // namespace texc::interpreter
