#include "frontend/onnx/format/wire.h"

#include <protozero/pbf_writer.hpp>

#include "texc/error.h"

namespace texc::onnx_io {
namespace {

using WireType = protozero::pbf_wire_type;

[[noreturn]] void fail_damaged() { throw Error("the file is damaged, or is not an ONNX model"); }

template <typename Action>
auto checked(const Action& action) {
  try {
    return action();
  } catch (const protozero::end_of_buffer_exception&) {
    throw Error("the file is truncated, or is not an ONNX model", "save or fetch it again");
  } catch (const protozero::exception&) {
    fail_damaged();
  }
}

}  // namespace

bool FieldReader::next() {
  return unread_ = checked([&] {
           if (unread_) reader_.skip();
           return reader_.next();
         });
}

void FieldReader::take_as(WireType type) {
  if (!reader_.has_wire_type(type)) fail_damaged();
  unread_ = false;
}

std::int64_t FieldReader::integer() {
  take_as(WireType::varint);
  return checked([&] { return reader_.get_int64(); });
}

float FieldReader::number() {
  take_as(WireType::fixed32);
  return checked([&] { return reader_.get_float(); });
}

std::string_view FieldReader::bytes() {
  take_as(WireType::length_delimited);
  const protozero::data_view view = checked([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

void FieldReader::integers(const std::function<void(std::int64_t)>& take) {
  if (!reader_.has_wire_type(WireType::length_delimited)) return take(integer());
  unread_ = false;
  checked([&] {
    for (const std::int64_t value : reader_.get_packed_int64()) take(value);
  });
}

std::string_view FieldReader::fixed(std::size_t width) {
  if (reader_.has_wire_type(WireType::length_delimited)) {
    const std::string_view run = bytes();
    if (run.size() % width != 0) fail_damaged();
    return run;
  }
  take_as(width == sizeof(float) ? WireType::fixed32 : WireType::fixed64);
  const char* start = reader_.data().data();
  checked([&] { reader_.skip(); });
  return {start, width};
}

FieldWriter& FieldWriter::integer(std::uint32_t field, std::int64_t value) {
  protozero::pbf_writer(message_).add_int64(field, value);
  return *this;
}

FieldWriter& FieldWriter::number(std::uint32_t field, float value) {
  protozero::pbf_writer(message_).add_float(field, value);
  return *this;
}

FieldWriter& FieldWriter::bytes(std::uint32_t field, std::string_view value) {
  announce(field, value.size()).message_ += value;
  return *this;
}

FieldWriter& FieldWriter::announce(std::uint32_t field, std::size_t size) {
  protozero::add_varint_to_buffer(&message_,
                                  protozero::tag_and_type(field, WireType::length_delimited));
  protozero::add_varint_to_buffer(&message_, size);
  return *this;
}

}  // namespace texc::onnx_io
