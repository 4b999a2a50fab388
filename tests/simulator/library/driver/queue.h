#pragma once

// Work in streams runs as late as it may: only when the host waits for something that depends on
// it. So a missing synchronisation gives a wrong result every time.

#include "driver/state.h"

namespace texc::sim {

/// The stream that a handle names, in a healthy context.
Stream& find_stream(Stream* handle);

/// Adds an operation, which also waits for what the rules of the default stream say. A stream that
/// is capturing adds it to its graph.
void enqueue(Stream& stream, Operation operation);

/// The work of a launch in the current context, and that of setting bytes to a pattern.
Operation launch_operation(const KernelNode& node);
Operation fill_operation(DevicePointer address, std::uint32_t value, std::size_t value_bytes,
                         std::size_t count);

/// If any stream of the context is capturing, spoils its graph and throws.
void forbid_in_capture(const Context& context, const char* what);

/// Runs all that comes before the mark. A fault becomes the error of its context.
void run_until(const Mark& mark);
void run_all(Context& context);

/// The same, and then throws the context's error.
void synchronise(const Mark& mark);
void synchronise(Context& context);

/// Answers "not ready" to the first question about pending work, and runs it at the second.
Result poll(const Mark& mark);

}  // namespace texc::sim
