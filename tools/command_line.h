#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "texc/kernel.h"

namespace texc::cli {

/// The paths of array files, by the name of their tensor.
using Files = std::map<std::string, std::string>;

/// What the command line asks for.
struct Request {
  enum class Command : std::uint8_t { Lower, Run, Bench, Tune, Build, Export, Ops };
  enum class Scheduling : std::uint8_t { FromFile, Auto, None };

  Command command = Command::Ops;
  std::string file;

  Sizes sizes;
  bool dynamic = false;
  Device target = Device::Cpu;
  std::string cpu;
  std::string triple;
  std::string arch;
  bool repeatable = false;
  bool tf32 = false;
  int threads = 0;
  Scheduling scheduling = Scheduling::FromFile;
  bool time_passes = false;

  Form form = Form::Ir;

  Files inputs;
  /// The files of `inputs` that have been read. A pipe can be read only once.
  std::map<std::string, Array> arrays;
  Files outputs;
  std::string other_outputs;  ///< An archive for those that have no file of their own.
  bool interpret = false;

  std::string output;
  std::string name;

  bool json = false;
  double seconds = 1;
  int candidates = 0;
  bool no_limits = false;
  bool stages = false;
};

/// A command line that is wrong whatever the files hold.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives nothing after it has printed the help or the version.
std::optional<Request> parse_command_line(int argc, const char* const* argv);

}  // namespace texc::cli
