// What wrong `.te` text is told.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/errors.h"
#include "texc/program.h"

namespace texc::test {
namespace {

/// A "@" in `text` marks where the error must point.
struct Mistake {
  std::string text;
  std::string message;
  std::string note = {};
};

constexpr std::string_view declarations =
    "placeholder data: float32[rows]\nplaceholder ids: int32[rows]\nreduce_axis inner: 0..rows\n";

void expect_errors(const std::string& start, const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    std::string text = start + mistake.text;
    const std::string before = text.substr(0, text.find('@'));
    text.erase(before.size(), 1);
    const std::string place =
        fmt::format("f.te:{}:{}: error: ", std::ranges::count(before, '\n') + 1,
                    before.size() - (before.rfind('\n') + 1) + 1);
    EXPECT_TRUE(
        refuses([&] { parse_program(text, "f.te"); }, {place + mistake.message, mistake.note}))
        << mistake.text;
  }
}

void expect_statement_errors(const std::vector<Mistake>& mistakes) {
  expect_errors(std::string(declarations), mistakes);
}

void expect_expression_errors(const std::vector<Mistake>& mistakes) {
  expect_errors(std::string(declarations) + "compute R[row: rows] = ", mistakes);
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(LanguageErrors, Characters) {
  expect_expression_errors({
      {"true @&& true", "the language has no '&&'", "write and"},
      {"true @|| true", "the language has no '||'", "write or"},
      {"@!true", "the language has no '!'", "write not"},
      {"true @? 1 : 2", "the language has no '?'", "select"},
      {"1@;", "the language has no ';'"},
      {"1 + @\\\n2", "the language has no '\\'", "bracket"},
      {"@$x", "unexpected '$'"},
      {"data@.shape", "unexpected '.'"},
      {"1 @− 2", "unexpected character U+2212", "ASCII"},
      {"@\x01", "unexpected character U+0001"},
      {"@\xE9t", "unexpected byte 0xE9"},
      {"@'text\n'", "this string is never closed"},
      {"@2x", "2x is not a number"},
      {"@1.0f", "1.0f is not a number", "no suffix"},
      {"@1e", "1e is not a number"},
      {"@0x", "0x is not a number"},
      {"@1.2.3", "1.2.3 is not a number"},
      {"@18446744073709551616", "the literal 18446744073709551616 does not fit any integer type"},
      {"@1e999", "the literal 1e999 does not fit any float type"},
  });
}

TEST(LanguageErrors, FilesThatAreNotText) {
  EXPECT_TRUE(refuses([] { parse_program("\xFF\xFEv", "f.te"); }, {"f.te: error: ", "UTF-16"}));
  EXPECT_TRUE(refuses([] { parse_program({"a\0b", 3}); }, {"binary file"}));
  EXPECT_TRUE(refuses([] { load_program("absent.te"); }, {"absent.te: error: cannot open"}));
}

TEST(LanguageErrors, ColumnsCountCharacters) {
  EXPECT_TRUE(
      refuses([] { parse_program("var n\r\n\tlet A = f('é') $\r\n", "f.te"); },
              {"f.te:2:17: error: unexpected '$'\n\tlet A = f('é') $\n\t               ^"}));
}

TEST(LanguageErrors, Syntax) {
  expect_expression_errors({
      {"@", "expected an expression, but found the end of the file"},
      {"1 +@\n2", "expected an expression, but found the end of the line"},
      {"1 + @not true", "expected an expression, but found 'not'"},
      {"1 @2", "expected the end of the line, but found '2'"},
      {"1@)", "expected the end of the line, but found ')'"},
      {"(1@]", "expected ',' or ')', but found ']'"},
      {"exp@(data[row]\noutput R", "this '(' is never closed"},
      {"data@[row,", "this '[' is never closed"},
      {"data[row]@[0]", "all indices go in one pair of brackets"},
      {"(1, 2)@[0, 1]", "a tuple takes one index"},
      {"(1, 2)[@2]", "the index of this tuple must be a number below 2"},
      {"1 + @(1, 2)", "expected one value, but this gives 2"},
      {"@\"text\"", "a string can only be an attribute"},
      {"(@k: 0..2)", "an axis can only be declared in place after axis="},
  });
}

TEST(LanguageErrors, Names) {
  expect_expression_errors({
      {"@dat[row]", "there is no tensor called dat", "did you mean data?"},
      {"@R[row]", "there is no tensor called R", "defined above"},
      {"data[@rwo]", "there is no size or axis called rwo", "did you mean row?"},
      {"@True", "there is no size or axis called True", "did you mean true?"},
      {"@x", "there is no size or axis called x", "declare a size with var"},
      {"@sqr(1)", "there is no function or reducer called sqr", "did you mean sqrt?"},
      {"@summ(1, axis=inner)", "there is no function or reducer called summ", "did you mean sum?"},
      {"@data", "data is a tensor, not a value", "data[...]"},
      {"@data(row)", "data is a tensor, not a function", "square brackets"},
      {"@rows[0]", "rows is a size, not a tensor"},
      {"@row[0]", "row is an axis, not a tensor"},
      {"sum(k, axis=k: 0..2) + @k", "there is no size or axis called k"},
      {"@min_value", "nothing here gives min_value a type", "min_value(float32)"},
      {"max_value(@1)", "max_value takes a type"},
      {"max_value(@float)", "there is no type called float"},
  });
}

TEST(LanguageErrors, TypesAndRanksPointAtTheirOperation) {
  expect_expression_errors({
      {"1 + ids[row] @/ 2", "/ on two integers", "//"},
      {"1 + @data[row, 0]", "data has 1 dimension but is given 2 indices"},
      {"1 + @data[0.5]", "an index of data must be an integer"},
      {"(1 +\n  @select(1, 2, 3))", "the condition of select must be a bool"},
      {"@int8(300)", "the literal 300 does not fit int8"},
      {"0.5 * 10 @** 20", "this arithmetic on literals", "10.0"},
      {"0.5 * (1 @<< 64)", "this arithmetic on literals"},
      {"-2 ** 63 @- 1", "this arithmetic on literals"},
      {"@not row", "the operand of not must be a bool"},
      {"sum(1, axis=@k: 0..0.5)", "each bound of k must be an integer"},
      {"1 + @sum(1, axis=inner, where=1)", "the condition of where must be a bool"},
  });
}

TEST(LanguageErrors, Calls) {
  expect_expression_errors({
      {"@exp(1, 2)", "exp takes 1 operand, but is given 2"},
      {"@select()", "select takes 3 operands, but is given 0"},
      {"exp(@x=1)", "exp has no argument called x"},
      {"@max(data[row], 0)", "max takes 1 operand, but is given 2", "use maximum"},
      {"@sum(data[inner], inner)", "sum takes 1 operand", "sum(value, axis=k)"},
      {"@sum(data[inner])", "sum needs axis="},
      {"sum(1, @axes=inner)", "sum has no argument called axes", "did you mean axis?"},
      {"sum(1, @dim=inner)", "sum has no argument called dim", "it takes axis, where and let"},
      {"sum(1, axis=inner, @axis=inner)", "sum is given axis= twice"},
      {"sum(1, axis=inner, @inner)", "an argument without a name cannot follow", "axis=(a, b)"},
      {"sum(1, axis=@0)", "expected the name of an axis"},
      {"sum(1, axis=@())", "sum needs an axis"},
      {"sum(1, axis=@iner)", "there is no reduce axis called iner", "did you mean inner?"},
      {"sum(1, axis=@k)", "there is no reduce axis called k", "axis=k: 0..n"},
      {"sum(1, axis=@row)", "cannot reduce over row: it is an enclosing axis"},
      {"let(a = 1, @b = 2)", "let must end with its result"},
      {"let(a = 1, @2, a)", "expected a definition"},
      {"let(a = 1, a) + @a", "there is no size or axis called a"},
      {"let(a = 1, @a[0])", "a is a value, not a tensor"},
      {"let(a = (1, 2), a[@2])", "the index of this tuple must be a number below 2"},
      {"sum(1, axis=inner, let=@a)", "expected '(' and definitions"},
      {"sum(1, axis=@rows)", "rows is a size, not a reduce axis"},
      {"sum(1, axis=(inner, @inner))", "the axis inner is named twice"},
      {"sum(1, axis=k: rows@)", "expected '..' between the bounds"},
      {"sum(@(1, 2), axis=inner)", "expected one value, but this gives 2"},
      {"@argmax(1, axis=(inner, k: 0..2))", "argmax takes one axis, but is given 2"},
  });
}

TEST(LanguageErrors, Statements) {
  expect_errors(
      "", {{"@", "the program has no output"}, {"var n\n@var m\n\n", "the program has no output"}});
  expect_statement_errors({
      {"@comptue R[] = 1", "there is no statement called comptue", "did you mean compute?"},
      {"@R[i: 2] = 1", "there is no statement called R", "a statement starts with placeholder"},
      {"@+ 1", "expected a statement, but found '+'"},
      {"var @and", "expected the name of a size, but found 'and'"},
      {"var @rows", "rows is already defined", "it is a size, from line 1"},
      {"compute @ids[] = 1", "ids is already defined", "it is a tensor, from line 2"},
      {"placeholder A @float32[n]", "expected ':' and a type"},
      {"placeholder A: @flaot32[n]", "there is no type called flaot32", "did you mean float32?"},
      {"placeholder A: @double[n]", "there is no type called double", "the types are bool"},
      {"placeholder A: int8@", "expected '[' and a shape"},
      {"placeholder A: int8[@data]", "data is a tensor, not a value"},
      {"@placeholder A: int8[2 - 3]", "A has the negative extent -1"},
      {"@placeholder A: int8[inner]", "the shape of A may use only constants and sizes"},
      {"reduce_axis k @0..2", "expected ':' and a range"},
      {"reduce_axis k: 0..@rose", "there is no size or axis called rose"},
      {"compute R @= 1", "expected '[' to list the axes"},
      {"compute R[i@] = 1", "expected ':' and the extent of i"},
      {"compute R[i: 0@..2] = 1", "the axis of a stage starts at 0"},
      {"compute R[i: 2, @i: 2] = 1", "the axis i is named twice"},
      {"@compute R[i: 2, j: i] = 1", "the shape of R may use only constants and sizes"},
      {"compute R[i: 2] @1", "expected '=' and an expression"},
      {"compute @()[] = 1", "expected the name of the stage in these brackets"},
      {"@compute (P, Q)[] = 1", "(P, Q) names 2 results, but the expression gives 1"},
      {"  @compute R[] = data[inner]", "R uses the axis inner outside any reduction"},
      {"constant @W: int8[2, 2] = [1, 2]", "W needs 4 numbers, but is given 2"},
      {"constant @W: complex64[] = [1]", "W needs 2 numbers", "the imaginary part"},
      {"constant W: int8[@rows] = []", "an extent of a constant must be a number"},
      {"constant W: int8[1] = [@300]", "the literal 300 does not fit int8"},
      {"constant W: int8[1] = [@data[0]]", "data[0] is not a number"},
      {"@require data[0] > 0", "a requirement may use only integers and sizes"},
      {"@require rows < 0, 'no {}', rows", "no rows"},
      {"require rows > 0, @rows", "expected a message in quotes"},
      {"compute R[] = 1\n@require rows > 0", "require must stand above all tensors"},
      {"output @dada", "there is no tensor called dada", "did you mean data?"},
      {"output data, @data", "data is already an output"},
      {"output data @ids", "expected the end of the line"},
  });
}

TEST(LanguageErrors, Reducers) {
  const std::string plus = "reducer plus(a, b) = a + b identity 0\n";
  expect_statement_errors({
      {"reducer r @= 1", "expected '(' and two operands"},
      {"reducer @r(a) = a identity 0", "a reducer has 2 operands, but r has 1"},
      {"reducer r(a, @a) = a identity 0", "the operand a is named twice"},
      {"reducer r((a, b), @c) = a identity 0", "the operands of r must be alike"},
      {"reducer r(a, b) = a + b@", "expected 'identity'"},
      {"reducer r(a, b) = @(a, b) identity 0", "the result of r must have 1 value, but has 2"},
      {"reducer r((a, b), (c, d)) = (a, b) identity @0", "the identity of r must have 2 values"},
      {"reducer r(left, b) = @lfet identity 0", "a reducer may use only", "did you mean left?"},
      {"reducer r(a, b) = @data[a] identity 0", "a reducer may use only"},
      {"reducer r(a, b) = @max(a, b) identity 0", "a reducer may use only", "use maximum"},
      {"reducer r(a, b) = a identity @b", "a reducer may use only"},
      {plus + "reducer @plus(a, b) = a identity 0", "plus is already defined", "line 4"},
      {plus + "compute R[] = @plus((1, 2), axis=inner)",
       "plus reduces 1 value at a time, but is given 2"},
      {"reducer r(a, b) = a @& b identity 0\ncompute R[] = r(0.5, axis=inner)", "& needs integers"},
      {"reducer r(a, b) = a identity -1\ncompute R[] = @r(uint8(1), axis=inner)",
       "the literal -1 does not fit uint8"},
  });
}

TEST(LanguageErrors, ScatterAndScan) {
  expect_statement_errors({
      {"scatter S @= 1", "expected '[' and the index"},
      {"scatter S[0] = @1 + sum(1, axis=inner)", "the right side of a scatter must be one call"},
      {"scatter S[0] = @sun(1, axis=inner)", "the right side of a scatter", "did you mean sum?"},
      {"scatter S[0] = @sum(1, axis=inner)", "sum needs initial="},
      {"scatter S[0] = sum(1, axis=inner, initial=@0)", "expected the name of a tensor"},
      {"scatter S[0] = sum(1, axis=inner, initial=@(data, ids))",
       "this scatter needs 1 initial tensor"},
      {"@scatter S[0, 0] = sum(1, axis=inner, initial=data)", "data has 1 dimension"},
      {"@scatter S[0] = sum(data[0], axis=inner, initial=ids)",
       "the value scattered into S must be int32"},
      {"scan S[i: 2] = @argmax(i, axis=i)", "the right side of a scan", "it can call sum, prod"},
      {"scan S[i: 2] = sum(i, axis=@inner)", "S must run along one of its own axes"},
  });
}

TEST(LanguageErrors, Schedules) {
  expect_statement_errors({
      {"schedule@\n{", "expected '{' to open the block"},
      {"schedule @{\n  unroll R.i\n", "this '{' is never closed"},
      {"schedule {\n  @4\n}", "expected a directive or '}'"},
      {"schedule {\n  @spilt R.i 4\n}", "there is no schedule directive called spilt", "split?"},
      {"schedule {\n  @split R.i # 4\n}", "split takes 2 arguments, but is given 1"},
      {"schedule {\n  specialize @cols < 4 {\n  }\n}", "there is no size or axis called cols"},
      {"schedule {\n  @specialize rows {\n  }\n}", "the condition of specialize must be a bool"},
      {"schedule {\n  @specialize ids[0] > 1 {}\n}",
       "the condition of specialize may use only sizes"},
      {"schedule {}\n@schedule {}", "the program already has a schedule"},
  });
}

TEST(LanguageErrors, NoInputOverflowsTheStack) {
  constexpr int count = 100000;
  for (const std::string opening :
       {"(", "[", "-", "not ", "exp(", "A[", "2 ** ", "sum(1, axis=k: 0..", "(1, 2)["}) {
    const std::string text = "compute R[] = " + repeated(opening, count);
    EXPECT_TRUE(refuses([&] { parse_program(text); }, {"nests more than 256 levels"})) << opening;
  }
  const std::string blocks = "schedule {\n" + repeated("specialize true {\n", count);
  EXPECT_TRUE(refuses([&] { parse_program(blocks); }, {"nests more than 256 levels"}));
  const std::string sum = "reducer r(a, b) = a" + repeated(" + b", count);
  EXPECT_TRUE(refuses([&] { parse_program(sum); }, {"more than 4000 operations deep"}));
}

}  // namespace
}  // namespace texc::test
