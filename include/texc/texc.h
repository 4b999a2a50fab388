#pragma once

// The whole public interface.

#include "texc/cuda.h"
#include "texc/dlpack.h"
#include "texc/dtype.h"
#include "texc/error.h"
#include "texc/expr.h"
#include "texc/gradient.h"
#include "texc/host.h"
#include "texc/kernel.h"
#include "texc/maths.h"
#include "texc/npy.h"
#include "texc/onnx.h"
#include "texc/ops.h"
#include "texc/program.h"
#include "texc/reduce.h"
#include "texc/saved.h"
#include "texc/schedule.h"
#include "texc/standalone.h"
#include "texc/tensor.h"
#include "texc/view.h"
