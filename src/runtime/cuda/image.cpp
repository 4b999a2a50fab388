#include "runtime/cuda/image.h"

#include "base/printable.h"
#include "runtime/cuda/gpu.h"

namespace texc::runtime::cuda {

ModuleHandle load(const Image& image, const Gpu& gpu) {
  const int architecture = architecture_of(gpu.ordinal());
  if (architecture < image.architecture) {
    throw Error(
        fmt::format("the kernel is compiled for sm_{}, but CUDA device {} ({}) is sm_{}",
                    image.architecture, gpu.ordinal(), name_of(gpu.ordinal()), architecture),
        "a kernel runs on its own architecture and on later ones");
  }
  const auto& load_module = driver().load_module;
  ModuleHandle module = nullptr;
  if (!image.cubin.empty() &&
      load_module.attempt(&module, image.cubin.data(), 0, nullptr, nullptr) == Status::Success) {
    return module;
  }

  std::array<char, 4096> log{};
  std::array options{JitOption::ErrorLog, JitOption::ErrorLogBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in place of pointers.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Status status = load_module.attempt(&module, image.ptx.c_str(), options.size(),
                                            options.data(), values.data());
  if (status == Status::Success) return module;
  throw Error("the CUDA driver cannot load the kernel: " + describe(status),
              status == Status::UnsupportedPtxVersion
                  ? "the driver is older than the NVRTC that compiled it; update the driver, or "
                    "compile with an older NVRTC"
                  : indented(log.data()));
}

}  // namespace texc::runtime::cuda
