#pragma once

// Protocol buffers' wire format, through protozero.

#include <cstdint>
#include <functional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>

namespace texc::onnx_io {

/// Reads the fields of a message in order, and copies nothing. Any damage is an `Error`.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves to the next field, past the present one if that was not read.
  bool next();
  std::uint32_t field() const { return reader_.tag(); }

  std::int64_t integer();
  float number();
  /// A string, or a message.
  std::string_view bytes();
  /// A repeated field comes as any number of runs, packed or of one value. These read one run: of
  /// integers, or of the bytes of numbers of this width.
  void integers(const std::function<void(std::int64_t)>& take);
  std::string_view fixed(std::size_t width);

 private:
  void take_as(protozero::pbf_wire_type type);

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// Appends fields to a message.
class FieldWriter {
 public:
  FieldWriter& integer(std::uint32_t field, std::int64_t value);
  FieldWriter& number(std::uint32_t field, float value);
  FieldWriter& bytes(std::uint32_t field, std::string_view value);
  /// The start of `bytes`, for a value that the caller puts after the message.
  FieldWriter& announce(std::uint32_t field, std::size_t size);

  const std::string& message() const { return message_; }

 private:
  std::string message_;
};

}  // namespace texc::onnx_io
