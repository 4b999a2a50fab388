#pragma once

// Deep recursion on any thread, however small its stack.

#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace texc {

/// What `on_new_stack` gives. Only the part that is used takes memory.
inline constexpr std::size_t new_stack_bytes = std::size_t{8} << 20U;

/// How much stack this thread can count on below its caller, if that can be known.
std::optional<std::size_t> stack_left();

/// Calls `f` on this thread, but on a stack of its own. What it throws comes through.
void on_new_stack(const std::function<void()>& f);

/// `f()`, with at least `bytes` of stack.
template <typename F>
auto with_stack(std::size_t bytes, F&& f) -> std::invoke_result_t<F> {
  using Result = std::invoke_result_t<F>;
  if (stack_left().value_or(0) >= bytes) return f();
  if constexpr (std::is_void_v<Result>) {
    on_new_stack(std::ref(f));
  } else {
    std::optional<Result> result;
    on_new_stack([&] { result.emplace(f()); });
    return std::move(result).value();
  }
}

}  // namespace texc
