#include "texc/npy.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <thread>

#include "support/arrays.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"

namespace texc::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string file_with(const std::string& dictionary, const std::string& data = "",
                      char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + data;
}

std::string dictionary(const std::string& type, const std::string& shape,
                       const std::string& fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class Npy : public ::testing::Test {
 protected:
  Array load(const std::string& bytes) const {
    write_file(path, bytes);
    return load_npy(path);
  }

  TemporaryFolder folder;
  const std::string path = folder / "x.npy";
  const Array sample = make_array(Int16, {3}, "1 2 -2");
};

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(path, sample);
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (3,), }";
  header.resize(117, ' ');
  EXPECT_EQ(read_file(path), file_with(header + "\n", "\1\0\2\0\xFE\xFF"s));
}

TEST_F(Npy, EachTypeAndRankComesBack) {
  for (int i = 0; i <= static_cast<int>(Complex128); ++i) {
    const auto dtype = static_cast<DType>(i);
    for (const Extents& shape : {Extents{}, {0}, {5}, {2, 0, 3}, {2, 3}, Extents(max_rank, 1)}) {
      Numbers numbers(Array(dtype, shape).size() * (is_complex(dtype) ? 2 : 1));
      for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = static_cast<double>(k);
      const Array array = array_of(dtype, shape, numbers);
      save_npy(path, array);
      EXPECT_TRUE(arrays_agree(load_npy(path), array));
    }
  }
}

TEST_F(Npy, SavesAStridedView) {
  save_npy(path, view(sample.values<std::int16_t>().data() + 2, {2}, {-2}));
  EXPECT_EQ(numbers_in(load_npy(path)), (Numbers{-2, 1}));
}

TEST_F(Npy, ReadsEachVersionAndSpelling) {
  for (const int version : {1, 2, 3}) {
    EXPECT_EQ(numbers_in(load(
                  file_with(dictionary("'|u1'", "(2,)"), "\7\xFF", static_cast<char>(version)))),
              (Numbers{7, 255}));
  }
  EXPECT_EQ(numbers_in(
                load(file_with(R"({"shape":(1L,1L),"fortran_order":False,"descr":"i1"})", "\xFF"))),
            Numbers{-1});
  EXPECT_EQ(numbers_in(load(file_with(dictionary("'int8'", "()"), "\xFE"))), Numbers{-2});
  EXPECT_TRUE(arrays_agree(load(file_with(dictionary("'<V2'", "()"), "\xC0\x3F")),
                           make_array(BFloat16, {}, "1.5")));
  EXPECT_TRUE(arrays_agree(load(file_with(dictionary("'|b1'", "(3,)"), "\0\1\2"s)),
                           make_array(Bool, {3}, "0 1 1")));
}

TEST_F(Npy, ReadsBigEndian) {
  EXPECT_EQ(numbers_in(load(file_with(dictionary("'>i2'", "(2,)"), "\1\2\xFF\xFE"))),
            (Numbers{258, -2}));
  EXPECT_EQ(numbers_in(load(file_with(dictionary("'>c8'", "()"), "\x3F\x80\0\0\xC0\0\0\0"s))),
            (Numbers{1, -2}));
}

TEST_F(Npy, ReadsFortranOrder) {
  const Array array =
      load(file_with(dictionary("'|i1'", "(2, 3, 2)", "True"), "\0\6\2\10\4\12\1\7\3\11\5\13"s));
  EXPECT_TRUE(arrays_agree(array, make_array(Int8, {2, 3, 2}, "0 1 2 3 4 5 6 7 8 9 10 11")));
}

TEST_F(Npy, NamesWhatIsWrongWithAFile) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "the file is empty"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\3\4....", ".npz"},
      {file_with("{}", "", 4), "version 4.0"},
      {"\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "it claims 4294967295 bytes"},
      {file_with("[]"), "expected '{'"},
      {file_with("{'descr': '<f4'}"), "it lacks 'fortran_order'"},
      {file_with("{'shape': (), 'shape': ()}"), "'shape' twice"},
      {file_with("{'colour': 1}"), "unknown key 'colour'"},
      {file_with("{'descr"), "never closed"},
      {file_with(dictionary("'|i1'", "(1,)") + "x", "y"), "text follows its end"},
      {file_with(dictionary("'|i1'", "(2,)"), "abc"), "int8[2] needs 2 bytes, but 3 follow"},
      {file_with(dictionary("4", "()")), "expected a string"},
      {file_with(dictionary("'<f4'", "()", "1")), "expected True or False"},
      {file_with(dictionary("'<f4'", "(-1,)")), "an extent is not a number"},
      {file_with(dictionary("'<f4'", "(99999999999999999999,)")), "an extent is not a number"},
      {file_with(dictionary("'<f4'", "(4294967296, 4294967296)")), "more than 2^58 elements"},
      {file_with(dictionary("'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,1)")),
       "13 dimensions; the limit is 12"},
      {file_with(dictionary("'<f4'", "(1000000, 1000000)"), "abc"),
       "needs 4000000000000 bytes, but only 3"},
      {file_with(dictionary("'|O'", "()")), "the type '|O', which texc does not have"},
      {file_with(dictionary("'<f16'", "()")), "astype"},
      {file_with(dictionary("''", "()")), "the type ''"},
      {file_with(dictionary("[('x', '<f4')]", "()")), "structured array"},
  };
  for (const auto& file : files) {
    EXPECT_TRUE(refuses([&] { load(file.first); }, {path + ": error: ", file.second}));
  }
  EXPECT_TRUE(refuses([&] { load_npy(folder.path()); }, {"Is a directory"}));
}

TEST_F(Npy, RefusesEveryTruncation) {
  save_npy(path, sample);
  const std::string whole = read_file(path);
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_TRUE(refuses([&] { load(whole.substr(0, length)); }, {"truncated", "again"})) << length;
  }
}

TEST_F(Npy, RefusesAFileThatWasCopiedAsText) {
  save_npy(path, sample);
  std::string bytes = read_file(path);
  bytes.insert(bytes.find('\n'), "\r");
  EXPECT_TRUE(refuses([&] { load(bytes); }, {"too long", "not as text"}));
}

TEST_F(Npy, SavesAllOrNone) {
  write_file(path, "precious");
  fs::create_symlink("loop", folder / "loop");
  const std::vector<std::pair<std::string, std::string>> failures{
      {folder / "absent/y.npy", "No such file"},
      {folder.path(), "Is a directory"},
      {path + "/y.npy", "Not a directory"},
      {folder / "loop", "symbolic links"},
      {folder / std::string(300, 'y'), "too long"},
      {folder / "./x.npy", "two outputs"},
      {"", "empty name"},
  };
  for (const auto& failure : failures) {
    EXPECT_TRUE(refuses(
        [&] { save_npy({path, folder / "new.npy", failure.first}, {sample, sample, sample}); },
        {failure.first, failure.second}));
    EXPECT_EQ(read_file(path), "precious");
    EXPECT_EQ(folder.names(), (std::vector<std::string>{"loop", "x.npy"}));
  }
  EXPECT_TRUE(refuses([&] { save_npy({path}, {sample, sample}); }, {"1 path but 2 arrays"}));
}

TEST_F(Npy, FollowsLinksAndKeepsPermissions) {
  const fs::perms permissions =
      fs::perms::owner_read | fs::perms::owner_write | fs::perms::others_read;
  write_file(path, "old");
  fs::permissions(path, permissions);
  fs::create_symlink("x.npy", folder / "link");
  fs::create_symlink("new.npy", folder / "dangling");
  save_npy({folder / "link", folder / "dangling"}, {sample, sample});
  EXPECT_TRUE(fs::is_symlink(folder / "link") && fs::is_symlink(folder / "dangling"));
  EXPECT_TRUE(arrays_agree(load_npy(path), sample));
  EXPECT_TRUE(arrays_agree(load_npy(folder / "new.npy"), sample));
  EXPECT_EQ(fs::status(path).permissions(), permissions);
}

TEST_F(Npy, WritesAndReadsAPipe) {
  ASSERT_EQ(mkfifo(path.c_str(), S_IRUSR | S_IWUSR), 0);
  const Array large = make_array(Float64, {20000}, "2.5");
  const std::jthread writer([&] { save_npy(path, large); });
  EXPECT_TRUE(arrays_agree(load_npy(path), large));
  EXPECT_TRUE(fs::is_fifo(path));
}

}  // namespace
}  // namespace texc::test
