#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/plain_data.h"
#include "driver/scheduled_program.h"
#include "driver/stored/cache.h"
#include "driver/stored/saved_format.h"
#include "ir/graph.h"
#include "texc/kernel.h"

namespace texc::stored {

/// What a savable kernel keeps.
struct Origin {
  std::string obstacle;  ///< Why it cannot be saved after all; empty if it can.
  Record program;
  /// All but the program that decides the code: texc's build, LLVM or NVRTC, and the machine.
  std::string platform;
  Record code;  ///< It holds none of the program's constants, and nothing that is made of them.

  Digest key(const Digest& program_digest) const { return Digest::of({program_digest, platform}); }
};

/// Where the code of one program may be found, and is then kept: in the saved kernel that the
/// program came from, or in the cache.
class CodeStore {
 public:
  CodeStore(const ir::Graph& graph, const BuildOptions& options);
  explicit CodeStore(SavedKernel saved);

  /// The stored code for the compiler and the machine that `target` describes, or else the plain
  /// data that `compile` returns. Where that holds one of `constants`, which the program must
  /// decide, only its position is stored.
  template <typename Compile, typename Code = std::invoke_result_t<Compile>>
  Code obtain(std::string_view target, const BuildOptions& options,
              const std::vector<Array>& constants, Compile compile) {
    if (!is_wanted_) return compile();
    PassObserver finished = driver::pass_timer(options);
    if (find(target)) {
      finished("read stored code");
      return PlainReader(origin_.code.bytes, origin_.code.arrays, constants).read<Code>();
    }
    finished("look for stored code");
    Code code = compile();
    finished = driver::pass_timer(options);
    PlainWriter writer(constants);
    writer.write(code);
    keep({writer.bytes.take(), std::move(writer.arrays)});
    finished("store code");
    return code;
  }

  /// For the kernel, once its code is obtained.
  std::shared_ptr<const Origin> origin() &&;

 private:
  bool find(std::string_view target);
  void keep(Record code);
  Digest key();

  std::optional<Cache> cache_;
  bool is_savable_ = true;
  Origin origin_;
  bool is_wanted_ = true;
  std::optional<Digest> program_digest_;
  std::optional<SealedCode> saved_;
};

}  // namespace texc::stored
