#pragma once

// Copies between views of one type and shape, with any strides, that do not overlap.

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// Returns at once.
void copy_on_device(const Queue& queue, const View& from, const View& to);

/// These return when the copy is complete.
void upload(const Queue& queue, const View& from, const View& to);
void download(const Queue& queue, const View& from, const View& to);

}  // namespace texc::runtime::cuda
