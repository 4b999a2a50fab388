#pragma once

#include <span>

#include "base/small_buffer.h"
#include "runtime/code.h"
#include "runtime/dense_arguments.h"
#include "runtime/outputs.h"

namespace texc::runtime {

/// Runs code for the CPU on checked arguments.
inline void launch(const Code& code, std::span<const View> inputs, std::span<const View> outputs,
                   const std::int64_t* sizes) {
  // Enough for all but whole models, whose calls do not notice an allocation.
  constexpr std::size_t inline_buffers = 64;
  with_dense_arguments(inputs, outputs, [&](auto dense_inputs, auto dense_outputs) {
    const SmallBuffer<void*, inline_buffers> buffers(inputs.size() + outputs.size() +
                                                     code.constants.size());
    void** next = buffers.data();
    for (const View& input : dense_inputs) *next++ = input.data();
    for (const View& output : dense_outputs) *next++ = output.data();
    for (const Array& constant : code.constants) *next++ = constant.data();
    code.run(buffers.data(), sizes);
  });
}

/// The same for code that computes sizes. Each is passed to `binding`, and each of `outputs` gets
/// its memory as soon as its shape is known.
void launch_in_phases(const Code& code, std::span<const View> inputs, Binding& binding,
                      Outputs& outputs);

}  // namespace texc::runtime
