#pragma once

// The whole public interface. A program that is written against it compiles with each later
// release.
//
// That leaves out `texc::detail`, and the members that are marked "internal". Structs of options
// gain fields and enums gain values, always at the end. docs/compatibility.md has the rules.

#include "texc/array_files.h"
#include "texc/cuda.h"
#include "texc/dlpack.h"
#include "texc/dtype.h"
#include "texc/elementwise.h"
#include "texc/error.h"
#include "texc/expr.h"
#include "texc/gradient.h"
#include "texc/host.h"
#include "texc/kernel.h"
#include "texc/maths.h"
#include "texc/npy.h"
#include "texc/onnx.h"
#include "texc/ops.h"
#include "texc/profile.h"
#include "texc/program.h"
#include "texc/recurrence.h"
#include "texc/reduce.h"
#include "texc/saved.h"
#include "texc/schedule.h"
#include "texc/sizes.h"
#include "texc/standalone.h"
#include "texc/tensor.h"
#include "texc/text.h"
#include "texc/tune.h"
#include "texc/view.h"
