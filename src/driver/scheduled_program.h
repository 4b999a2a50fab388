#pragma once

// What compiling for the CPU and for a GPU have in common: all up to the loop nests.

#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/target.h"
#include "lower/lower.h"
#include "runtime/code.h"
#include "runtime/signature.h"
#include "schedule/import/import.h"
#include "texc/kernel.h"

namespace texc::driver {

/// What a kernel needs beside its code.
struct Linkage {
  runtime::Signature signature;
  /// Those that lie side by side are read faster if they stay so.
  std::vector<Array> constants;
  std::vector<runtime::HostCall> host_calls;
  runtime::GroupTable groups;

  /// Hands over all but the signature.
  void move_into(runtime::Code& code);
};

/// Times the compiler's steps for `BuildOptions::on_pass`, starting now.
PassObserver pass_timer(const BuildOptions& options);

/// The plan that a schedule applies to: the program with its accesses checked, in plain loops.
schedule::Plan plain_plan(const ir::Graph& graph, const Sizes& sizes,
                          std::vector<schedule::Origin>* origins = nullptr);

/// A program that is checked, scheduled and made into loops. It keeps nothing of the graph but the
/// constants' values.
class ScheduledProgram {
 public:
  ScheduledProgram(ir::Graph graph, const BuildOptions& options, const ir::Target& target,
                   const PassObserver& finished);
  /// For a graph that stands in for the one that has the `signature`.
  ScheduledProgram(runtime::Signature signature, const ir::Graph& graph,
                   const BuildOptions& options, const ir::Target& target,
                   const PassObserver& finished);

  /// The text of `Form::Schedule` or `Form::Dot`.
  std::string show(Form form) const;
  /// Frees what only `show` needs.
  void forget_plan() { plan_ = {}; }

  Linkage linkage;
  ir::Function loops;

 private:
  schedule::Plan plan_;
  Schedule schedule_;
};

}  // namespace texc::driver
