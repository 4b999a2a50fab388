#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "machine/device_memory.h"
#include "machine/kernel.h"

namespace texc::sim {

class Cursor;
struct Declarations;
struct Variable;

/// The kernels of a PTX text, decoded, and its variables in device memory.
class Module {
 public:
  /// Refuses the whole text for any instruction that the simulator or `architecture` lacks.
  Module(std::string source, int architecture, DeviceMemory& memory, int device);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Kernel* kernel(std::string_view name) const;
  const Allocation* variable(std::string_view name) const;
  /// The architecture that the text was compiled for, such as 80.
  int target() const { return target_; }

  /// A line of the text for a report, as in "PTX line 31: ret;".
  std::string quote(int line) const;

 private:
  void load(int architecture, int device);
  void parse_directive(Cursor& cursor, Declarations& declarations, int device);
  void define(const Variable& variable, Cursor& cursor, Declarations& declarations, int device);
  void release_variables();

  std::string source_;
  DeviceMemory& memory_;
  int target_ = 0;
  std::map<std::string, Kernel, std::less<>> kernels_;
  std::map<std::string, std::shared_ptr<Allocation>, std::less<>> variables_;
};

}  // namespace texc::sim
