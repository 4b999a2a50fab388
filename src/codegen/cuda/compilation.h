#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/target.h"
#include "runtime/code.h"
#include "runtime/cuda/program.h"
#include "schedule/lower/lower.h"
#include "texc/kernel.h"

namespace texc::codegen::cuda {

/// A kernel for the GPU as plain data, with its CUDA C yet to be compiled.
struct Generated {
  runtime::Signature signature;
  runtime::cuda::Program program;
  std::vector<Array> constants;
  std::vector<runtime::HostCall> host_calls;
};

/// A program on its way to a GPU: checked, and with its schedule.
class Compilation {
 public:
  Compilation(const ir::Graph& graph, const BuildOptions& options, const ir::Gpu& gpu);

  Generated generate() const;
  std::string show(Form form) const;

 private:
  ir::Function loops() const;

  schedule::PassObserver finished_;
  ir::Target target_;
  runtime::Signature signature_;
  schedule::Plan plan_;
  Schedule schedule_;
};

}  // namespace texc::codegen::cuda
