#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/machine.h"
#include "ir/graph.h"
#include "runtime/code.h"
#include "runtime/signature.h"
#include "texc/kernel.h"

namespace texc::codegen {

/// A kernel for the CPU as plain data, yet to be linked.
struct Compiled {
  runtime::Signature signature;
  /// One defines `entry_symbol`, and they call each other by hidden symbols.
  std::vector<std::string> objects;
  /// Folded and packed. Those that lie side by side are read faster if they stay so.
  std::vector<Array> constants;
  std::vector<runtime::HostCall> host_calls;
  int threads = 1;
};

/// Times the compiler's steps for `BuildOptions::on_pass`, starting now.
schedule::PassObserver pass_timer(const BuildOptions& options);

/// The CPU, the system and the number of threads that the options ask for.
Machine machine_for(const BuildOptions& options);

/// The function of an extern stage, as the runtime calls it.
runtime::HostCall host_call_of(const ir::Stage& stage);

/// A program on its way to the CPU: checked, and with its schedule. It keeps nothing of the graph
/// but the constants' values.
class Compilation {
 public:
  /// `options` must outlast it.
  Compilation(ir::Graph graph, const BuildOptions& options, Machine machine);
  Compilation(ir::Graph graph, const BuildOptions& options)
      : Compilation(std::move(graph), options, machine_for(options)) {}

  const Machine& machine() const { return machine_; }
  Compiled compile() &&;
  std::string show(Form form) const;

 private:
  const BuildOptions& options_;
  schedule::PassObserver finished_;
  Machine machine_;
  Compiled result_;
  schedule::Plan plan_;
  Schedule schedule_;
};

/// Links the objects into this process.
runtime::Code load(Compiled& compiled);

}  // namespace texc::codegen
