#include "codegen/cuda/nvrtc.h"

#include <algorithm>
#include <sstream>

#include "base/diagnostics.h"
#include "codegen/cuda/nvrtc_library.h"

namespace texc::codegen::cuda {
namespace {

/// One source, in NVRTC's hands.
class Unit {
 public:
  explicit Unit(const std::string& source) {
    api_.check(api_.create(&handle_, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  }
  ~Unit() { api_.destroy(&handle_); }
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  /// Returns the log.
  std::string compile(const std::vector<std::string>& options) const {
    std::vector<const char*> words;
    for (const std::string& option : options) words.push_back(option.c_str());
    const int status = api_.compile(handle_, static_cast<int>(words.size()), words.data());
    std::string log = text(api_.log);
    if (status == Nvrtc::faulty_source) bug("NVRTC refuses the generated code:\n" + log);
    api_.check(status, log);
    return log;
  }

  std::string bytes(const Nvrtc::Result& result) const {
    std::size_t size = 0;
    api_.check(result.size(handle_, &size));
    std::string data(size, '\0');
    if (size > 0) api_.check(result.get(handle_, data.data()));
    return data;
  }

  std::string text(const Nvrtc::Result& result) const {
    std::string data = bytes(result);
    if (data.ends_with('\0')) data.pop_back();
    return data;
  }

 private:
  const Nvrtc& api_ = nvrtc();
  Nvrtc::Handle handle_ = nullptr;
};

/// The latest architecture that NVRTC knows, up to the one that is wanted.
int nearest_known(int architecture) {
  const Nvrtc& api = nvrtc();
  int count = 0;
  api.check(api.count_architectures(&count));
  std::vector<int> known(count);
  api.check(api.architectures(known.data()));
  std::erase_if(known, [&](int each) { return each > architecture; });
  if (known.empty()) fail("NVRTC {} cannot compile for sm_{}", nvrtc_version(), architecture);
  return std::ranges::max(known);
}

std::vector<std::string> options_for(int architecture, bool assemble) {
  std::vector<std::string> options{
      fmt::format("--gpu-architecture={}_{}", assemble ? "sm" : "compute", architecture),
      "--std=c++17", "--ftz=false", "--prec-div=true", "--prec-sqrt=true",
      // NVRTC would fuse a product at some of its readers only, and a stage has one value for all.
      "--fmad=false",
      // It would change the whole process's limit, and two calls at once may leave that changed.
      "--modify-stack-limit=false"};
  if (assemble) options.emplace_back("--ptxas-options=--verbose");
  // Leaves out declarations that generated code has no use for, and that take time to read.
  if (nvrtc().version() >= std::pair(12, 4)) options.emplace_back("--minimal");
  // texc has its own cache, and NVRTC's would start the driver.
  if (nvrtc().version() >= std::pair(12, 9)) options.emplace_back("--no-cache");
  return options;
}

/// The number that stands before `unit` in a line, as in "0 bytes spill stores".
void read_figure(const std::string& line, std::string_view unit, int& figure) {
  const std::size_t end = line.find(unit);
  if (end == std::string::npos) return;
  figure = std::stoi(line.substr(line.find_last_not_of("0123456789", end - 1) + 1));
}

std::vector<Usage> usage_in(const std::string& log) {
  constexpr std::string_view heading = "Function properties for ";
  std::vector<Usage> functions;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("ptxas") && line.find(" bytes stack frame") == std::string::npos)
      continue;
    if (const std::size_t at = line.find(heading); at != std::string::npos) {
      functions.push_back({line.substr(at + heading.size())});
    } else if (!functions.empty()) {
      read_figure(line, " bytes stack frame", functions.back().stack_bytes);
      read_figure(line, " bytes spill stores", functions.back().spilled_bytes);
      if (line.find(": Used ") == std::string::npos) continue;
      read_figure(line, " registers", functions.back().registers);
    }
  }
  return functions;
}

}  // namespace

std::string nvrtc_version() {
  const auto [major, minor] = nvrtc().version();
  return fmt::format("{}.{}", major, minor);
}

Compiled compile(const std::string& source, int architecture) {
  const int known = nearest_known(architecture);
  const bool assemble = known == architecture;
  const Unit unit(source);
  const std::string log = unit.compile(options_for(known, assemble));
  return {{architecture, unit.text(nvrtc().ptx), assemble ? unit.bytes(nvrtc().cubin) : ""},
          usage_in(log)};
}

}  // namespace texc::codegen::cuda
