#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lower/loops/fingerprint.h"
#include "lower/loops/module.h"
#include "lower/loops/probes.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// LLVM's time grows with the square of a function's length. Up to here that does not show.
constexpr std::ptrdiff_t longest_block = 1024;
constexpr std::ptrdiff_t statements_per_bundle = 192;

using BufferSet = std::unordered_set<const Buffer*>;
/// The bundles so far, by their fingerprints. Those of a repetitive program are all alike.
using Bundles = std::unordered_map<std::string, std::size_t>;

/// Moves `run` into a function, and returns the statements that call it. A buffer that is not both
/// allocated and freed within the run stays the entry's.
Block bundle(Block run, Module& module, Bundles& made) {
  BufferSet allocated;
  BufferSet own;
  for (const Statement& statement : run) {
    if (const auto* allocate = statement.as<Allocate>()) allocated.insert(allocate->buffer.get());
    const auto* free = statement.as<Free>();
    if (free != nullptr && allocated.contains(free->buffer.get())) own.insert(free->buffer.get());
  }

  Function function{{.sizes = module.entry.parameters.sizes}, {}};
  Block before;
  Block after;
  for (Statement& statement : run) {
    const auto* allocate = statement.as<Allocate>();
    const auto* free = statement.as<Free>();
    Block* home = &function.body;
    if (allocate != nullptr && !own.contains(allocate->buffer.get())) home = &before;
    if (free != nullptr && !own.contains(free->buffer.get())) home = &after;
    home->push_back(std::move(statement));
  }
  for_each_statement(std::as_const(function.body), [&](const Statement& statement) {
    const auto* call = statement.as<CallFunction>();
    if (call == nullptr) return;
    for (const BufferPtr& buffer : call->buffers) {
      if (own.insert(buffer.get()).second) function.parameters.outputs.push_back(buffer);
    }
  });

  Statement whole = If{true, If::Kind::Plain, function.body};
  const auto [known, is_new] =
      made.try_emplace(Fingerprint(whole, function.parameters).text(), module.functions.size());
  before.emplace_back(CallFunction{FunctionId{known->second}, function.parameters.outputs});
  if (is_new) module.functions.push_back(std::move(function));
  append(before, std::move(after));
  return before;
}

/// A probe goes with the call that follows it.
bool adds_length(const Statement& statement) {
  const auto* call = statement.as<CallFunction>();
  return call == nullptr || !probe_step(*call);
}

void shorten(Block& block, Module& module) {
  if (std::ranges::count_if(block, adds_length) <= longest_block) return;
  Bundles made;
  Block bundles;
  Block run;
  for (Statement& statement : block) {
    // Only the entry can take a size, and what follows may use it.
    const auto* call = statement.as<CallFunction>();
    const bool takes_size = call != nullptr && call->calls<TakeSize>();
    if (takes_size) append(bundles, std::exchange(run, {}));
    (takes_size || statement.as<Assert>() != nullptr ? bundles : run)
        .push_back(std::move(statement));
    if (std::ranges::count_if(run, adds_length) == statements_per_bundle)
      append(bundles, bundle(std::exchange(run, {}), module, made));
  }
  append(bundles, std::move(run));
  block = std::move(bundles);
}

}  // namespace

void bundle_calls(Module& module) {
  for_each_version(module.entry.body, [&](Block& version) { shorten(version, module); });
}

}  // namespace texc::lowering
