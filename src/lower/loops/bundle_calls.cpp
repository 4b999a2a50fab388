#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lower/loops/fingerprint.h"
#include "lower/loops/outline_layers.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// LLVM's time grows with the square of a function's length. Up to here that does not show.
constexpr std::size_t longest_block = 1024;
constexpr std::size_t statements_per_bundle = 192;

using BufferSet = std::unordered_set<const Buffer*>;
/// The bundles so far, by their fingerprints. Those of a repetitive program are all alike.
using Bundles = std::unordered_map<std::string, std::size_t>;

/// What stands in the entry for `run`. A buffer that outlives either end of it belongs to the
/// entry.
Block bundle(Block run, Layers& program, Bundles& made) {
  BufferSet allocated;
  BufferSet own;
  for (const Statement& statement : run) {
    if (const auto* allocate = statement.as<Allocate>()) allocated.insert(allocate->buffer.get());
    const auto* free = statement.as<Free>();
    if (free != nullptr && allocated.contains(free->buffer.get())) own.insert(free->buffer.get());
  }

  Function layer{{.sizes = program.entry.parameters.sizes}, {}};
  Block before;
  Block after;
  for (Statement& statement : run) {
    const auto* allocate = statement.as<Allocate>();
    const auto* free = statement.as<Free>();
    Block* home = &layer.body;
    if (allocate != nullptr && !own.contains(allocate->buffer.get())) home = &before;
    if (free != nullptr && !own.contains(free->buffer.get())) home = &after;
    home->push_back(std::move(statement));
  }
  for_each_statement(std::as_const(layer.body), [&](const Statement& statement) {
    const auto* call = statement.as<CallFunction>();
    if (call == nullptr) return;
    for (const BufferPtr& buffer : call->buffers) {
      if (own.insert(buffer.get()).second) layer.parameters.outputs.push_back(buffer);
    }
  });

  Statement whole = If{true, If::Kind::Plain, layer.body};
  const auto [known, is_new] =
      made.try_emplace(Fingerprint(whole, layer.parameters).text(), program.functions.size());
  before.emplace_back(CallFunction{FunctionId{known->second}, layer.parameters.outputs});
  if (is_new) program.functions.push_back(std::move(layer));
  append(before, std::move(after));
  return before;
}

void shorten(Block& block, Layers& program) {
  // A schedule's versions are a block's last statement.
  if (auto* versions = block.empty() ? nullptr : block.back().as<If>();
      versions != nullptr && !versions->otherwise.empty()) {
    shorten(versions->body, program);
    shorten(versions->otherwise, program);
    return;
  }
  if (block.size() <= longest_block) return;
  Bundles made;
  Block bundles;
  Block run;
  for (Statement& statement : block) {
    (statement.as<Assert>() != nullptr ? bundles : run).push_back(std::move(statement));
    if (run.size() == statements_per_bundle)
      append(bundles, bundle(std::exchange(run, {}), program, made));
  }
  append(bundles, std::move(run));
  block = std::move(bundles);
}

}  // namespace

void bundle_calls(Layers& program) { shorten(program.entry.body, program); }

}  // namespace texc::lowering
