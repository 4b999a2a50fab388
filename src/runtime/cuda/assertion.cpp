#include "runtime/cuda/assertion.h"

#include <variant>

#include "base/byte_count.h"
#include "base/fill_in.h"
#include "base/printable.h"
#include "runtime/cuda/builtin_function.h"
#include "runtime/cuda/copy.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/program.h"

namespace texc::runtime::cuda {
namespace {

/// It has room for two names of the greatest length. A longer message is cut short.
constexpr std::size_t longest_message = 10 << 10;
constexpr std::size_t most_values = std::tuple_size_v<decltype(Fault::values)>;
constexpr std::size_t longest_value = std::string_view("-9223372036854775808").size();
constexpr std::size_t text_bytes = longest_message + most_values * longest_value + 1;

/// Takes a `Fault`, the messages, and room for the text. Each message ends in the byte 0, and has
/// the byte 1 where a value goes.
constexpr const char* ptx = R"(.version 6.3
.target sm_75
.address_size 64

.extern .func __assertfail(.param .b64 condition, .param .b64 file, .param .b32 line,
                           .param .b64 function, .param .b64 character_bytes);
.global .b8 texc[5] = {116, 101, 120, 99, 0};

.visible .entry assert_no_fault(.param .u64 fault, .param .u64 messages, .param .u64 text)
{
  .reg .pred %p;
  .reg .b32 %claimed, %message, %byte;
  .reg .b64 %next, %from, %to, %value, %power, %digit;

  ld.param.u64 %next, [fault];
  ld.u32 %claimed, [%next];
  setp.eq.u32 %p, %claimed, 0;
  @%p bra end;
  ld.u32 %message, [%next+4];
  ld.param.u64 %from, [messages];
  ld.param.u64 %to, [text];
skip_message:
  setp.eq.u32 %p, %message, 0;
  @%p bra copy_byte;
  ld.u8 %byte, [%from];
  add.u64 %from, %from, 1;
  setp.eq.u32 %p, %byte, 0;
  @%p sub.u32 %message, %message, 1;
  bra skip_message;

write_value:
  add.u64 %next, %next, 8;
  ld.u64 %value, [%next];
  setp.lt.s64 %p, %value, 0;
  mov.u32 %byte, 45;  // A minus sign.
  @%p st.u8 [%to], %byte;
  @%p add.u64 %to, %to, 1;
  @%p sub.u64 %value, 0, %value;
  mov.u64 %power, 1;
find_first_digit:
  div.u64 %digit, %value, %power;
  setp.ge.u64 %p, %digit, 10;
  @%p mul.lo.u64 %power, %power, 10;
  @%p bra find_first_digit;
write_digit:
  div.u64 %digit, %value, %power;
  rem.u64 %digit, %digit, 10;
  add.u64 %digit, %digit, 48;  // A zero.
  st.u8 [%to], %digit;
  add.u64 %to, %to, 1;
  div.u64 %power, %power, 10;
  setp.ne.u64 %p, %power, 0;
  @%p bra write_digit;

copy_byte:
  ld.u8 %byte, [%from];
  add.u64 %from, %from, 1;
  setp.eq.u32 %p, %byte, 1;
  @%p bra write_value;
  st.u8 [%to], %byte;
  add.u64 %to, %to, 1;
  setp.ne.u32 %p, %byte, 0;
  @%p bra copy_byte;

  ld.param.u64 %to, [text];
  mov.u64 %from, texc;
  cvta.global.u64 %from, %from;
  {
    .param .b64 condition;
    .param .b64 file;
    .param .b32 line;
    .param .b64 function;
    .param .b64 character_bytes;
    st.param.b64 [condition], %to;
    st.param.b64 [file], %from;
    st.param.b32 [line], 0;
    st.param.b64 [function], %from;
    st.param.b64 [character_bytes], 1;
    call __assertfail, (condition, file, line, function, character_bytes);
  }
end:
  ret;
}
)";

FunctionHandle function_for(const Gpu& gpu) {
  static auto* const function = new BuiltinFunction<std::monostate>("assert_no_fault");
  return function->on(gpu, {}, [] { return ptx; });
}

Array upload_messages(const Queue& queue, const std::vector<std::string>& messages) {
  std::string bytes(sizeof(Fault), '\0');
  const std::vector<std::string> marks(most_values, "\1");
  for (const std::string& message : messages)
    bytes += fill_in(printable(message), marks).substr(0, longest_message) + '\0';
  bytes.resize(bytes.size() + text_bytes);
  Array memory = new_array_in_order(queue, UInt8, {std::ssize(bytes)});
  upload(queue, View(bytes.data(), UInt8, memory.shape()), memory);
  return memory;
}

}  // namespace

Assertion::Assertion(const Queue& queue, const std::vector<std::string>& messages)
    : memory_(upload_messages(queue, messages)) {}

void Assertion::check(const Queue& queue) const {
  Address fault = record();
  Address messages = fault + sizeof(Fault);
  Address text = fault + byte_count(memory_) - text_bytes;
  std::array<void*, 3> arguments{&fault, &messages, &text};
  driver().launch(function_for(queue.gpu()), 1, 1, 1, 1, 1, 1, 0, queue.stream(), arguments.data(),
                  nullptr);
}

}  // namespace texc::runtime::cuda
