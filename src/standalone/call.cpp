// The way from C into the ordinary runtime. This folder is no part of the library:
// cmake/StandaloneRuntime.cmake makes it the object file that each built kernel carries.

#include <bit>
#include <cstdio>
#include <memory>

#include "base/plain_data.h"
#include "runtime/binding.h"
#include "runtime/cpu_features.h"
#include "runtime/fast_call.h"
#include "runtime/launch.h"
#include "runtime/thread_pool.h"
#include "standalone/c_types.h"
#include "standalone/manifest.h"

namespace texc::standalone {

/// What the first call makes of an `Embedded`.
struct LoadedKernel {
  Manifest manifest;
  runtime::Code code = {};
  runtime::FastCall fast_call{manifest.signature};
};

namespace {

using Views = std::span<const View>;

static_assert(DType{TEXC_BOOL} == Bool && DType{TEXC_UINT8} == UInt8 &&
                  DType{TEXC_FLOAT16} == Float16 && DType{TEXC_COMPLEX128} == Complex128,
              "C's numbers for types are fixed: if DType's change, translate them");

/// Decodes the manifest and checks the CPU, once. The result lasts as long as the process.
const LoadedKernel& prepare(Embedded& kernel) {
  const LoadedKernel* known = kernel.loaded.load(std::memory_order_acquire);
  if (known != nullptr) return *known;

  PlainReader reader(std::string_view(kernel.manifest, kernel.manifest_bytes));
  auto loaded = std::make_unique<LoadedKernel>(LoadedKernel{reader.read<Manifest>()});
  const Manifest& manifest = loaded->manifest;
  if (const auto missing = runtime::missing_features(manifest.features); !missing.empty()) {
    throw Error(fmt::format("{} is built for the CPU {}, but this one lacks {}", manifest.name,
                            manifest.cpu, listed(missing, "and")),
                "build it again for an older one, with --cpu");
  }
  loaded->code.entry = kernel.entry;
  for (const auto& [offset, bytes] : manifest.constants) {
    loaded->code.constants.emplace_back(view(kernel.constants + offset, {bytes}), nullptr);
  }
  loaded->code.threads = manifest.threads > 0 ? manifest.threads : runtime::available_threads();
  return kernel.loaded.compare_exchange_strong(known, loaded.get()) ? *loaded.release() : *known;
}

View view_of(const texc_tensor* tensor, const std::string& name) {
  if (tensor == nullptr) fail("{} is null", name);
  const auto& [data, dtype, rank, shape, strides] = *tensor;
  if (dtype < TEXC_BOOL || dtype > TEXC_COMPLEX128) fail("{} has the unknown type {}", name, dtype);
  if (rank < 0 || rank > max_rank) fail("{} cannot have {} dimensions", name, rank);
  if (rank > 0 && shape == nullptr) fail("the shape of {} is null", name);
  try {
    return {data, static_cast<DType>(dtype), std::span(shape, rank),
            std::span(strides, strides != nullptr ? rank : 0)};
  } catch (const Error& error) {
    fail("{} is not a tensor: {}", name, error.message());
  }
}

void call(Embedded& kernel, const texc_tensor* const* tensors, const std::int64_t* sizes) {
  const LoadedKernel& loaded = prepare(kernel);
  const runtime::Signature& signature = loaded.manifest.signature;
  std::vector<View> views;
  views.reserve(signature.inputs.size() + signature.outputs.size());
  for (const auto* parameters : {&signature.inputs, &signature.outputs}) {
    for (const auto& parameter : *parameters) views.push_back(view_of(*tensors++, parameter.name));
  }
  Sizes given;
  for (const std::string& name : loaded.manifest.passed_sizes) {
    if (const std::int64_t value = *sizes++; value != TEXC_SOLVE) given[name] = value;
  }

  const Views inputs = Views(views).first(signature.inputs.size());
  const Views outputs = Views(views).last(signature.outputs.size());
  if (given.empty() && loaded.fast_call.run(loaded.code, inputs, outputs)) return;
  runtime::Binding binding(signature, inputs, outputs, given);
  if (!signature.computes_sizes())
    return runtime::launch(loaded.code, inputs, outputs, binding.sizes());

  runtime::Outputs places(signature, binding, outputs);
  runtime::launch_in_phases(loaded.code, inputs, binding, places);
  // After the sizes that are passed comes a place for each that is computed.
  for (std::size_t s = 0; s < signature.sizes.size(); ++s) {
    auto* place = signature.sizes[s].is_computed ? std::bit_cast<std::int64_t*>(*sizes++) : nullptr;
    if (place != nullptr) *place = binding.sizes()[s];
  }
}

}  // namespace

/// Returns 0, or 1 after it has said why in `error`, which may be null.
extern "C" int texc_call(Embedded* kernel, const texc_tensor* const* tensors,
                         const std::int64_t* sizes, texc_error* error) {
  const auto report = [&](const char* message) {
    if (error != nullptr) std::snprintf(error->message, sizeof error->message, "%s", message);
    return 1;
  };
  try {
    call(*kernel, tensors, sizes);
    return 0;
  } catch (const std::bad_alloc&) {
    return report("out of memory");
  } catch (const std::exception& failure) {
    return report(failure.what());
  }
}

}  // namespace texc::standalone
