#pragma once

// Small changes to a file that keep its outer structure whole. Each takes any bytes.

#include <random>
#include <string>
#include <string_view>

namespace texc::test {

/// Replaces a word with another of the text, or a number with an awkward one; or moves a line.
std::string mutate_words(std::string_view text, std::mt19937& random);

/// The same within the header of a `.npy` file, whose length it corrects.
std::string mutate_npy_header(std::string_view file, std::mt19937& random);

/// The same within the header of a `.safetensors` file.
std::string mutate_safetensors_header(std::string_view file, std::mt19937& random);

/// Overwrites a few bytes with an awkward number, so that the offsets in an archive still hold.
std::string mutate_in_place(std::string_view file, std::mt19937& random);

/// Changes, drops or repeats one field, at any depth, of a protocol buffer.
std::string mutate_fields(std::string_view message, std::mt19937& random);

/// Replaces a word of an encoded program with another of it, or changes one of its numbers.
std::string mutate_saved_program(std::string_view bytes, std::mt19937& random);

}  // namespace texc::test
