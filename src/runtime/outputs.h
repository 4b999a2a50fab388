#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/binding.h"

namespace texc::runtime {

/// The outputs of one call. Each gets its place once its shape is known, which for some is only
/// after the kernel has computed a size.
class Outputs {
 public:
  using Views = std::span<const View>;
  using Allocate = std::function<Array(DType dtype, List<std::int64_t> shape)>;
  using Copy = std::function<void(const View& from, const View& to)>;

  /// Writes to the caller's views, which `binding` has checked. One that is larger than a computed
  /// size needs is filled from its start.
  Outputs(const Signature& signature, const Binding& binding, Views given);
  /// Allocates each output, unless it updates one of `inputs` in place.
  Outputs(const Signature& signature, const Binding& binding, Views inputs, Allocate allocate);

  std::size_t size() const { return is_placed_.size(); }
  /// Calls `placed` with the memory of each output whose shape has become known since the last
  /// call.
  void place(const std::function<void(std::size_t output, const View& view)>& placed);
  /// The same, where no shape waits for a size.
  std::vector<View> place_all();
  /// The arrays that it has made, once the call has filled them.
  std::vector<Array> finish(const Copy& copy) &&;

 private:
  const View* input_updated_by(std::size_t output) const;
  Array make(std::size_t output, List<std::int64_t> shape) const;

  const Signature& signature_;
  const Binding& binding_;
  Views arguments_;  ///< The outputs, or the inputs if it allocates.
  Allocate allocate_;
  std::vector<std::optional<Array>> arrays_;
  std::vector<bool> is_placed_;
};

/// Allocates on the host.
inline Array host_array(DType dtype, List<std::int64_t> shape) { return {dtype, shape}; }

}  // namespace texc::runtime
