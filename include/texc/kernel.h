#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "texc/schedule.h"
#include "texc/tensor.h"
#include "texc/view.h"

namespace texc {

struct Profile;

namespace runtime {
struct Executable;
}
namespace stored {
struct Origin;
}

/// The settings of `Kernel::profile`.
struct ProfileOptions {
  /// For how long to call the kernel. It is timed at least once, after warming up.
  double seconds = 0.5;
  /// Whether to measure the machine's peaks too. That starts as many threads as a call may use.
  bool limits = true;
};

/// Compiled code. Copies share it, and the last one frees it. Any number of threads may call it at
/// once.
class Kernel {
 public:
  /// An input or an output.
  struct Parameter {
    std::string name;                ///< That of its tensor.
    DType dtype;                     ///< The type that the argument must have.
    std::vector<std::string> shape;  ///< Each extent as the program spells it, such as "2 * n".
    /// Of an output that is declared `in_place`, the position of its input.
    std::optional<std::size_t> updates = std::nullopt;
  };

  /// Computes `outputs` from `inputs`, after checking both. `sizes` is for symbolic sizes that no
  /// argument's shape gives.
  ///
  /// Returns the sizes that the program computes, if it has any. An extent that depends on those is
  /// a capacity: the result fills the start of it, and one that does not fit is an error.
  Sizes operator()(List<View> inputs, List<View> outputs, const Sizes& sizes = {}) const;
  /// The same, into new arrays of the true shapes. An output that is declared `in_place` is written
  /// into its input, and its array is that memory.
  std::vector<Array> run(List<View> inputs, const Sizes& sizes = {}) const;

  /// Times each fused group over several calls with these arguments (profile.h).
  Profile profile(List<View> inputs, const Sizes& sizes = {},
                  const ProfileOptions& options = {}) const;

  /// What it takes and gives, in the order of a call.
  std::vector<Parameter> inputs() const;
  std::vector<Parameter> outputs() const;
  /// The names of its symbolic sizes, those that are compiled in too.
  std::vector<std::string> size_names() const;
  /// Those of them that the program computes.
  std::vector<std::string> computed_size_names() const;
  /// Where its arguments must be.
  Device device() const;
  /// The shape that each output must have in a call with these arguments, after checking them. If
  /// one depends on a computed size, `sizes` must have that.
  std::vector<std::vector<std::int64_t>> output_shapes(List<View> inputs,
                                                       const Sizes& sizes = {}) const;

  /// Internal: `build` makes kernels.
  explicit Kernel(std::shared_ptr<const runtime::Executable> executable,
                  std::shared_ptr<const stored::Origin> origin = nullptr)
      : executable_(std::move(executable)), origin_(std::move(origin)) {}
  const std::shared_ptr<const stored::Origin>& origin() const { return origin_; }

 private:
  std::shared_ptr<const runtime::Executable> executable_;
  std::shared_ptr<const stored::Origin> origin_;
};

/// The settings of `build`. Give them by name, in this order: `{.sizes = {{"n", 8}}, .threads =
/// 1}`.
struct BuildOptions {
  /// Without one, texc schedules the program itself.
  std::optional<Schedule> schedule = std::nullopt;
  /// Symbolic sizes to compile in as constants.
  Sizes sizes = {};
  /// Where the kernel runs, and so where its arguments must be.
  Device target = Device::Cpu;
  /// The CPU to compile for, by LLVM's name, such as "haswell"; by default the one that the
  /// environment variable TEXC_CPU names, or else this one.
  std::string cpu = {};
  /// The system to compile for, such as "aarch64-linux-gnu"; by default this one. Code for another
  /// can be shown by `lower` and built ahead of time, and its `cpu` is by default the oldest.
  std::string triple = {};
  /// The GPU to compile for, such as "sm_90"; by default the current device's.
  std::string arch = {};
  /// On a GPU, gives the same bits from run to run, at some cost in the speed of scatters. A CPU
  /// kernel always does.
  bool repeatable = false;
  /// How many threads a call may use; by default as many as this process may run at once.
  int threads = 0;
  /// Whether the cache on disk is read and written. docs/cache.md has its settings.
  bool cache = true;
  /// Whether the kernel keeps its program, which saving it needs. That keeps the program's
  /// constants alive too, beside any rearranged copies that the code reads.
  bool savable = true;
  /// If set, receives the name and the milliseconds of each step of the compiler. The steps
  /// differ between releases.
  std::function<void(std::string_view pass, double milliseconds)> on_pass = {};
  /// If set, is told on the calling thread how many parts of a large program have been compiled.
  std::function<void(int done, int total)> on_progress = {};
  /// On a GPU from sm_80 on, lets matrix products round their `float32` factors to TF32, which has
  /// the precision of `float16`, so that tensor cores can multiply them.
  bool tf32 = false;
};

/// Compiles the program that computes `outputs` from the placeholders `inputs`. If the outputs are
/// moved in and the kernel is not `savable`, each constant that nothing else holds is freed once it
/// is rearranged.
Kernel build(std::vector<Tensor> inputs, std::vector<Tensor> outputs,
             const BuildOptions& options = {});

/// The forms in which `lower` shows a program, as `texc lower --emit` does.
enum class Form : std::uint8_t {
  Ir,        ///< The loop nests.
  Schedule,  ///< The schedule, as text for a `.te` file, with the reasons for automatic choices.
  Dot,       ///< The stages and their fusion, for Graphviz.
  Llvm,      ///< LLVM IR, after optimisation.
  Asm,       ///< The machine code.
  Cuda,      ///< CUDA C.
  Ptx,       ///< What NVRTC makes of that.
};

/// What `build` makes of a program, as text for people to read.
std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options = {}, Form form = Form::Ir);

/// Evaluates a program straight from its definition, slowly. This is the reference for what every
/// compiled kernel computes.
std::vector<Array> interpret(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                             List<View> arguments, const Sizes& sizes = {});

/// All symbolic sizes of a program, as `arguments` and `given` decide them; for
/// `BuildOptions::sizes`.
Sizes solve_sizes(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  List<View> arguments, const Sizes& given = {});

}  // namespace texc
