#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// Spells out a nest with numbers in place of names, so that the same code gives the same text.
class Fingerprint {
 public:
  enum class Detail : std::uint8_t {
    Exact,
    /// Leaves out the messages, the computed sizes, and the constants that could as well be read as
    /// the code runs.
    Outline,
  };

  /// The buffers of `nest` are its own, or those of `program`.
  Fingerprint(ir::Statement& nest, const ir::Parameters& program, Detail detail = Detail::Exact);

  const std::string& text() const { return text_; }
  /// The buffers that it does not allocate itself, in order of first use.
  const ir::Parameters& parameters() const { return parameters_; }
  /// What an outline has left out, each once. Equal outlines list theirs in the same order.
  const std::vector<Expr>& constants() const { return constants_; }
  const std::vector<std::string>& messages() const { return messages_; }

 private:
  template <typename... Numbers>
  void note(Numbers... numbers);
  void add(const ir::BufferPtr& buffer);
  void add(const Expr& e);
  void add(const std::vector<Expr>& list);
  void add(const ir::Store& store);
  void add(ir::Statement& statement);
  void add_message(const std::string& message);
  bool leaves_out(const Expr& e) const;
  void find_parameters(const ir::Parameters& program);

  Detail detail_;
  ir::ExprSet structural_;
  std::string text_;
  ir::Parameters parameters_;
  std::vector<Expr> constants_;
  std::vector<std::string> messages_;
  ir::ExprMap<std::size_t> numbers_;
  std::unordered_map<const ir::Buffer*, std::size_t> buffer_numbers_;
  std::vector<ir::BufferPtr> buffers_;
  std::unordered_set<const ir::Buffer*> allocated_;
  std::unordered_set<const ir::Buffer*> written_;
};

}  // namespace texc::lowering
