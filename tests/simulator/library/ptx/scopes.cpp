#include "ptx/scopes.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "settings.h"

namespace texc::sim {
namespace {

constexpr std::uint64_t kMaxLocalBytes = 512 * 1024;
constexpr std::uint64_t kMaxParameterBytes = 32764;
constexpr std::uint64_t kMaxRows = 1 << 22;

std::uint64_t aligned(std::uint64_t offset, std::uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

Value address_in(Space space, std::uint64_t address) {
  return {.number = {Number::Integer, address}, .space = space};
}

Value in_row(std::uint32_t row, int bits) {
  return {.in_register = Operand{.row = row, .wide = bits == 64}, .register_bits = bits};
}

std::optional<Value> special_register(std::string_view name) {
  constexpr std::pair<std::string_view, FixedRow> kVectors[] = {{"%tid.", ThreadIndex},
                                                                {"%ntid.", BlockSize},
                                                                {"%ctaid.", BlockIndex},
                                                                {"%nctaid.", GridSize}};
  constexpr std::pair<std::string_view, FixedRow> kScalars[] = {
      {"%laneid", LaneIndex},      {"%warpid", WarpIndex},
      {"%lanemask_eq", OwnLane},   {"%lanemask_lt", LanesBelow},
      {"%lanemask_le", LanesUpTo}, {"%lanemask_gt", LanesAbove},
      {"%lanemask_ge", LanesFrom}, {"%dynamic_smem_size", DynamicSharedBytes}};
  for (const auto& [prefix, row] : kVectors)
    if (name.substr(0, name.size() - 1) == prefix && name.back() >= 'x' && name.back() <= 'z')
      return in_row(row + name.back() - 'x', 32);
  for (const auto& [known, row] : kScalars)
    if (name == known) return in_row(row, 32);
  if (name == "WARP_SZ") return Value{.number = {Number::Integer, kWarpSize}};
  if (name == "_") return in_row(Discarded, 0);
  return {};
}

}  // namespace

void Scopes::open(bool is_function) {
  scopes_.push_back({is_function, rows_, local_bytes_, {}, {}});
}

void Scopes::close() {
  rows_ = scopes_.back().rows_before;
  local_bytes_ = scopes_.back().local_bytes_before;
  scopes_.pop_back();
}

void Scopes::declare_register(std::string_view name, Type type,
                              std::optional<std::uint32_t> count) {
  const Value value = in_row(rows_, type.bits);
  if (count) {
    scopes_.back().families[name] = {value, *count};
  } else {
    bind(name, value);
  }
  const std::uint64_t end = rows_ + std::uint64_t{count.value_or(1)} * (type.bits == 64 ? 2 : 1);
  if (end > kMaxRows) refuse_ptx("there are too many registers");
  rows_ = static_cast<std::uint32_t>(end);
  kernel_.rows = std::max(kernel_.rows, rows_);
}

void Scopes::declare(const Variable& variable) {
  if (variable.space == Space::Shared) return bind(variable.name, place_shared(variable));
  const std::uint64_t offset = aligned(local_bytes_, variable.alignment);
  if (offset + variable.bytes > kMaxLocalBytes)
    refuse_ptx("a thread has more than {} bytes of local memory", kMaxLocalBytes);
  local_bytes_ = static_cast<std::uint32_t>(offset + variable.bytes);
  kernel_.local_bytes = std::max(kernel_.local_bytes, local_bytes_);
  bind(variable.name, address_in(Space::Local, offset));
}

void Scopes::declare_kernel_parameter(const Variable& variable) {
  const std::uint64_t offset = aligned(kernel_.parameter_bytes, variable.alignment);
  if (offset + variable.bytes > kMaxParameterBytes)
    refuse_ptx("the parameters take more than {} bytes", kMaxParameterBytes);
  kernel_.parameters.push_back(
      {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(variable.bytes)});
  kernel_.parameter_bytes = static_cast<std::uint32_t>(offset + variable.bytes);
  bind(variable.name, address_in(Space::Parameter, offset));
}

Value Scopes::place_shared(const Variable& variable) {
  if (const auto known = shared_.find(variable.name.data()); known != shared_.end())
    return known->second;

  // All arrays of unknown size are the same memory, aligned as the strictest asks.
  const bool dynamic = variable.bytes == 0;
  std::uint64_t alignment = variable.alignment;
  if (dynamic) {
    const auto same = std::ranges::find(kernel_.shared, true, &SharedVariable::dynamic);
    if (same != kernel_.shared.end()) return address_in(Space::Shared, same->address);
    for (const auto& [name, other] : declarations_.shared)
      if (other.bytes == 0) alignment = std::max(alignment, other.alignment);
  } else {
    const std::uint64_t total = aligned(kernel_.shared_bytes, alignment) + variable.bytes;
    if (total > kSharedBytesPerBlock)
      refuse_ptx("{} has {} bytes of static shared memory; the limit is {}", kernel_.name, total,
                 kSharedBytesPerBlock);
    kernel_.shared_bytes = static_cast<std::uint32_t>(total);
  }
  // It is aligned no better than it asks, so that code which counts on more is caught.
  const auto address = static_cast<std::uint32_t>(kernel_.shared.size() * kSharedSpacing +
                                                  kSharedSpacing / 2 + alignment);
  kernel_.shared.push_back(
      {std::string(variable.name), address, static_cast<std::uint32_t>(variable.bytes), dynamic});
  return shared_[variable.name.data()] = address_in(Space::Shared, address);
}

Value Scopes::find(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  std::uint32_t index = 0;
  const bool numbered =
      std::from_chars(name.begin() + stem.size(), name.end(), index).ec == std::errc{};
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.families.find(stem);
        numbered && found != scope.families.end() && index < found->second.count) {
      Value value = found->second.first;
      value.in_register->row += index * (value.in_register->wide ? 2 : 1);
      return value;
    }
    if (const auto found = scope.values.find(name); found != scope.values.end())
      return found->second;
    if (scope.is_function) break;
  }
  if (const auto special = special_register(name)) return *special;
  if (const auto found = declarations_.addresses.find(name); found != declarations_.addresses.end())
    return address_in(Space::Global, found->second);
  if (const auto found = declarations_.shared.find(name); found != declarations_.shared.end())
    return place_shared(found->second);
  refuse_ptx("unknown name {}", name);
}

}  // namespace texc::sim
