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

namespace runtime {
struct Executable;
}

/// Compiled code. Copies share it, and the last one frees it. Any number of threads may call it at
/// once.
class Kernel {
 public:
  /// Computes `outputs` from `inputs`, after checking both. `sizes` is for symbolic sizes that no
  /// argument's shape gives.
  void operator()(List<View> inputs, List<View> outputs, const Sizes& sizes = {}) const;
  /// The same, into new arrays.
  std::vector<Array> run(List<View> inputs, const Sizes& sizes = {}) const;

  /// The compiler's view of the kernel; opaque to users.
  explicit Kernel(std::shared_ptr<const runtime::Executable> executable)
      : executable_(std::move(executable)) {}

 private:
  std::shared_ptr<const runtime::Executable> executable_;
};

struct BuildOptions {
  /// Without one, texc schedules the program itself.
  std::optional<Schedule> schedule = std::nullopt;
  /// Symbolic sizes to compile in as constants.
  Sizes sizes = {};
  Device target = Device::Cpu;
  /// The CPU to compile for, by LLVM's name, such as "haswell"; by default this one.
  std::string cpu = {};
  /// How many threads a call may use; by default as many as this process may run at once.
  int threads = 0;
  /// If set, receives the name and the milliseconds of each step of the compiler.
  std::function<void(std::string_view pass, double milliseconds)> on_pass = {};
};

/// Compiles the program that computes `outputs` from the placeholders `inputs`.
Kernel build(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
             const BuildOptions& options = {});

/// The forms in which `lower` shows a program.
enum class Form : std::uint8_t {
  Loops,     ///< The loop nests.
  Schedule,  ///< The schedule, as text for a `.te` file, with the reasons for automatic choices.
  Dot,       ///< The stages and their fusion, for Graphviz.
  Llvm,      ///< LLVM IR, after optimisation.
  Assembly,  ///< The machine code.
};

/// What `build` makes of a program, as text.
std::string lower(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const BuildOptions& options = {}, Form form = Form::Loops);

/// Evaluates a program straight from its definition, slowly. This is the reference for what every
/// compiled kernel computes.
std::vector<Array> interpret(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                             List<View> arguments, const Sizes& sizes = {});

/// All symbolic sizes of a program, as `arguments` and `given` decide them; for
/// `BuildOptions::sizes`.
Sizes solve_sizes(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  List<View> arguments, const Sizes& given = {});

}  // namespace texc
