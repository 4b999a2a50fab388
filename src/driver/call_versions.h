#pragma once

// Code for a symbolic size is made for large values of it, and code for an input is made for dense
// memory. A large call that has neither gets a *version* of the kernel, compiled at the first such
// call: with its small sizes as constants, and reading its large views where they lie.
//
// Which version a call gets depends on its shapes and strides alone, never on the calls before it,
// so the same arguments always give the same bits.

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/stored/record.h"
#include "driver/strided_inputs.h"
#include "runtime/binding.h"
#include "runtime/executable.h"
#include "texc/kernel.h"

namespace texc::driver {

class CallVersions {
 public:
  /// A call with less in its arguments would never repay a compile.
  static constexpr std::size_t least_bytes = 128 << 10;

  /// Nothing if the program gets no versions: it has a schedule of its own, or is too large to
  /// compile in passing.
  static std::shared_ptr<const CallVersions> of(const ir::Graph& graph,
                                                const BuildOptions& options);
  CallVersions(const ir::Graph& graph, const BuildOptions& options);

  /// A version, and what to call it with.
  struct Call {
    std::shared_ptr<const runtime::Executable> version;
    std::vector<View> inputs;
    Sizes sizes;
  };
  /// Nothing if the `general` code serves this call, which `binding` has checked.
  std::optional<Call> choose(const runtime::Executable& general, const runtime::Binding& binding,
                             List<View> inputs, List<View> outputs) const;

 private:
  struct Key {
    Sizes small_sizes;
    InputStrides strides;

    bool operator==(const Key&) const = default;
  };
  /// A version is null if it cannot be compiled.
  using Entry = std::pair<Key, std::shared_ptr<const runtime::Executable>>;

  std::shared_ptr<const runtime::Executable> obtain(const Key& key, int threads) const;
  std::shared_ptr<const runtime::Executable> compile(const Key& key, int threads) const;

  stored::Record program_;
  bool uses_cache_;
  std::vector<bool> is_extent_;  ///< For each size, whether the shape of an argument has it.
  std::vector<bool> is_row_;     ///< And whether it is the length of its rows.
  std::vector<bool> is_reused_;  ///< For each input.
  mutable std::mutex mutex_;
  mutable std::list<Entry> versions_;  ///< The one that was last used comes first.
};

}  // namespace texc::driver
