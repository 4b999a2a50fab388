#include "codegen/cuda/nvrtc_library.h"

#include <filesystem>
#include <vector>

#include "base/environment.h"
#include "base/printable.h"
#include "runtime/cuda/driver.h"

namespace texc::codegen::cuda {
namespace {

namespace fs = std::filesystem;
using runtime::cuda::SharedLibrary;

/// What a folder holds whose names start with `prefix`; nothing if there is no such folder.
std::vector<fs::path> entries(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) found.push_back(entry.path());
  }
  return found;
}

/// The file that holds a function; empty if the loader cannot tell.
fs::path file_of(void* function) {
  Dl_info info{};
  return dladdr(function, &info) != 0 ? info.dli_fname : "";
}

/// Where pip may have put NVIDIA's packages: beside texc's own, or in the active environment.
std::vector<fs::path> site_packages() {
  std::vector<fs::path> folders;
  for (fs::path folder = file_of(reinterpret_cast<void*>(&site_packages));
       folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename().string().ends_with("-packages")) folders.push_back(folder);
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const fs::path prefix = environment_variable(name);
    if (prefix.empty()) continue;
    for (const fs::path& python : entries(prefix / "lib", "python3")) {
      folders.push_back(python / "site-packages");
    }
  }
  return folders;
}

/// The empty one stands for the loader's own search.
std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders;
  const auto add_toolkit = [&](const fs::path& root) {
    if (!root.empty()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  };
  folders.emplace_back();
  add_toolkit(environment_variable("CUDA_HOME"));
  add_toolkit(environment_variable("CUDA_PATH"));
  for (const fs::path& packages : site_packages()) {
    add_toolkit(packages / "nvidia/cu13");
    add_toolkit(packages / "nvidia/cuda_nvrtc");
  }
  add_toolkit(environment_variable("CONDA_PREFIX"));
  add_toolkit("/usr/local/cuda");
  return folders;
}

/// The latest comes first, unless the driver is too old to run what it makes.
std::vector<std::string> names_to_try() {
  int version = 0;
  if (runtime::cuda::has_driver()) runtime::cuda::driver().version(&version);
  if (version > 0 && version < 13000) return {"libnvrtc.so.12", "libnvrtc.so.13"};
  return {"libnvrtc.so.13", "libnvrtc.so.12"};
}

/// NVRTC loads a second library by name. It lies beside NVRTC, where the loader does not look
/// unless NVRTC has a RUNPATH, and pip's has none. The name that opened NVRTC need not tell that
/// folder: it may be a link, or the bare name of a library that the host has loaded already.
Nvrtc with_builtins(const SharedLibrary& library) {
  const Nvrtc api(library);
  const auto [major, minor] = api.version();
  std::error_code no_such_file;
  const fs::path folder =
      fs::canonical(file_of(reinterpret_cast<void*>(api.compile)), no_such_file).parent_path();
  std::string ignored;
  SharedLibrary::open(folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor), ignored);
  return api;
}

Nvrtc load() {
  const std::string advice =
      "install the CUDA toolkit, 12 or later, or NVRTC alone with pip install nvidia-cuda-nvrtc; "
      "if it is in an unusual place, set TEXC_NVRTC to the path of libnvrtc.so";
  std::string problem;
  if (const fs::path chosen = environment_variable("TEXC_NVRTC"); !chosen.empty()) {
    const auto library = SharedLibrary::open(chosen, problem);
    if (library) return with_builtins(*library);
    throw Error("compiling for CUDA needs NVRTC, and TEXC_NVRTC names none: " + problem, advice);
  }
  const std::vector<fs::path> folders = folders_to_search();
  for (const std::string& name : names_to_try()) {
    for (const fs::path& folder : folders) {
      const auto library = SharedLibrary::open(folder / name, problem);
      if (library) return with_builtins(*library);
    }
  }
  throw Error("compiling for CUDA needs NVRTC, and neither libnvrtc.so.13 nor .12 is found",
              advice);
}

}  // namespace

Nvrtc::Nvrtc(const SharedLibrary& library) {
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = library.find<Function>(name);
  };
  find(error_text, "nvrtcGetErrorString");
  find(get_version, "nvrtcVersion");
  find(count_architectures, "nvrtcGetNumSupportedArchs");
  find(architectures, "nvrtcGetSupportedArchs");
  find(create, "nvrtcCreateProgram");
  find(destroy, "nvrtcDestroyProgram");
  find(compile, "nvrtcCompileProgram");
  find(log.size, "nvrtcGetProgramLogSize");
  find(log.get, "nvrtcGetProgramLog");
  find(ptx.size, "nvrtcGetPTXSize");
  find(ptx.get, "nvrtcGetPTX");
  find(cubin.size, "nvrtcGetCUBINSize");
  find(cubin.get, "nvrtcGetCUBIN");
}

void Nvrtc::check(int status, const std::string& log_text) const {
  if (status != 0)
    throw Error(fmt::format("NVRTC fails: {}", error_text(status)), indented(log_text));
}

std::pair<int, int> Nvrtc::version() const {
  std::pair<int, int> numbers;
  check(get_version(&numbers.first, &numbers.second));
  return numbers;
}

const Nvrtc& nvrtc() {
  // A failure leaves this unset, so NVRTC is found once it has been installed.
  static const Nvrtc api = load();
  return api;
}

}  // namespace texc::codegen::cuda
