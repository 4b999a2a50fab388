#include "driver/stored/cache.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "driver/code_store.h"
#include "driver/stored/build_id.h"
#include "measure/random_inputs.h"
#include "support/cuda.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/networks.h"
#include "texc/cuda.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

namespace fs = std::filesystem;
using stored::Digest;
using stored::Record;

constexpr std::uint64_t megabyte = 1 << 20;

Digest key(int number) { return Digest::of({std::to_string(number)}); }

Record code(int number, std::size_t bytes) {
  return {std::string(bytes, static_cast<char>(number)), {}};
}

/// The status of a child process that runs `action`; 0 if that returns true.
int in_child(const std::function<bool()>& action,
             const std::function<void(pid_t)>& meanwhile = {}) {
  const pid_t child = fork();
  if (child == 0) _exit(action() ? 0 : 1);
  if (meanwhile) meanwhile(child);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

class Cache : public ::testing::Test {
 protected:
  Cache() {
    set("TEXC_CACHE", "on");
    set("TEXC_CACHE_DIR", folder.c_str());
    set("TEXC_CACHE_MB", nullptr);
  }
  ~Cache() override {
    for (const auto& [name, value] : before_) set(name, value ? value->c_str() : nullptr);
  }

  void set(const std::string& name, const char* value) {
    const char* old = std::getenv(name.c_str());
    before_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    value != nullptr ? setenv(name.c_str(), value, 1) : unsetenv(name.c_str());
  }

  /// Builds `A * factor + offset`, checks its result, and tells whether the compiler ran.
  static bool compiles(BuildOptions options = {}, int factor = 2, int offset = 1) {
    const Tensor A = placeholder({var("n")}, Int32, "A");
    const Tensor C = constant(make_array(Int32, {}, std::to_string(offset)));
    const Tensor B = compute(A.shape(), [&](const Expr& i) { return A(i) * factor + C(); }, "B");
    bool compiled = false;
    options.on_pass = [&](std::string_view pass, double) { compiled |= pass == "check accesses"; };
    const Kernel kernel = build({A}, {B}, options);
    const Array tens = make_array(Int32, {3}, "10");
    const Array result = options.target == Device::Cpu
                             ? kernel.run({tens}).at(0)
                             : cuda::to_host(kernel.run({cuda::to_device(tens)}).at(0));
    EXPECT_TRUE(arrays_agree(result, make_array(Int32, {3}, std::to_string(10 * factor + offset))));
    return compiled;
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (file.path().filename() != "texc-usage") found.push_back(file);
    }
    return found;
  }

  std::uint64_t bytes_used() const {
    std::uint64_t total = 0;
    for (const fs::path& entry : entries()) total += fs::file_size(entry);
    return total;
  }

  const TemporaryFolder parent;
  const fs::path folder = parent.path() / "new" / "cache";

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

TEST_F(Cache, ServesTheNextBuildAndTheNextProcess) {
  EXPECT_EQ(in_child([] { return compiles(); }), 0);
  EXPECT_FALSE(compiles());
}

TEST_F(Cache, TellsApartAllThatDecidesTheCode) {
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(compiles(), is_first);
    EXPECT_EQ(compiles({}, 3), is_first);
    EXPECT_EQ(compiles({}, 2, 5), is_first);
    EXPECT_EQ(compiles({.schedule = Schedule()}), is_first);
    EXPECT_EQ(compiles({.schedule = Schedule().split("B.i", 2)}), is_first);
    EXPECT_EQ(compiles({.sizes = {{"n", 3}}}), is_first);
    EXPECT_EQ(compiles({.cpu = "generic"}), is_first);
    EXPECT_EQ(compiles({.threads = 77}), is_first);
    EXPECT_FALSE(compiles({.savable = false}));
  }
}

TEST_F(Cache, HoldsCodeForEachGpu) {
  if (!cuda::available()) GTEST_SKIP() << "it needs a GPU or the simulator";
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(compiles(), is_first);
    EXPECT_EQ(compiles({.target = Device::Cuda}), is_first);
    EXPECT_EQ(compiles({.target = Device::Cuda, .arch = "sm_75"}), is_first);
    EXPECT_EQ(compiles({.target = Device::Cuda, .repeatable = true}), is_first);
  }
}

TEST_F(Cache, HoldsNoWeightsWhetherPlainPackedFoldedOrComplex) {
  constexpr std::int64_t width = 256;
  const Tensor x = placeholder({8, width}, Float32, "x");
  Weights weights;
  const Tensor plain = weights({8, width, 32});
  const Tensor folded = op("tanh", {weights({width, width})});
  const Tensor parts = weights({width, width, 2});
  const Tensor phases = constant(Array(View(parts.stage()->data->data(), Complex64, {width, width}),
                                       std::make_shared<Tensor>(parts)));
  const Axis k = reduce_axis(0, width);
  const auto turned = [&](const Expr& i, const Expr& j) { return sum(x(i, k) * phases(k, j), k); };
  const auto scaled = [&](const Expr& i, const Expr& j) {
    return sum(x(i, k) * plain(i, k, j), k);
  };
  const Program program{{x},
                        {weights.dense(x, width), op("matmul", {x, folded}),
                         compute({8, width}, turned), compute({8, 32}, scaled)}};
  const Array input = measure::random_inputs(program, {}, 1).at(0);
  const std::vector<Array> expected = interpret(program.inputs, program.outputs, {input});

  for (const Device target : {Device::Cpu, Device::Cuda}) {
    if (target == Device::Cuda && !cuda::available()) continue;
    for (const bool is_first : {true, false}) {
      bool compiled = false;
      BuildOptions options{.target = target, .savable = !is_first};
      options.on_pass = [&](std::string_view pass, double) { compiled |= pass == "schedule"; };
      const auto results = run_from_host(build(program.inputs, program.outputs, options), {input});
      EXPECT_EQ(compiled, is_first);
      for (std::size_t i = 0; i < expected.size(); ++i)
        EXPECT_TRUE(arrays_agree(results.at(i), expected[i], {1e-4, 1e-4})) << i;
    }
  }
  ASSERT_FALSE(entries().empty());
  for (const fs::path& entry : entries()) {
    const std::string bytes = read_file(entry);
    stored::Source source(bytes);
    EXPECT_EQ(Record::read(source).arrays.size(), 0);
    EXPECT_LT(bytes.size(), width * width * sizeof(float)) << "that is one matrix of weights";
  }
}

TEST_F(Cache, IsKeyedByTheExactBuild) {
  const Tensor A = placeholder({4});
  EXPECT_GE(stored::build_id().size(), 8);
  EXPECT_NE(build({A}, {A}).origin()->platform.find(stored::build_id()), std::string::npos);
}

TEST_F(Cache, LeavesExternStagesOut) {
  for (const float value : {1.0F, 2.0F}) {
    const auto fill = [value](List<View>, List<View> outputs) {
      *static_cast<float*>(outputs[0].data()) = value;
    };
    const Kernel kernel = build({}, extern_stage({}, {placeholder({})}, fill));
    EXPECT_EQ(kernel.run({}).at(0).values<float>()[0], value);
  }
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(Cache, CanBeTurnedOff) {
  compiles({.cache = false});
  for (const char* off : {"off", "0"}) {
    set("TEXC_CACHE", off);
    EXPECT_TRUE(compiles());
  }
  EXPECT_FALSE(fs::exists(folder));
  set("TEXC_CACHE", "of");
  EXPECT_TRUE(refuses([] { compiles(); }, {"TEXC_CACHE", "on or off"}));
  set("TEXC_CACHE", nullptr);
  set("TEXC_CACHE_MB", "1G");
  EXPECT_TRUE(refuses([] { compiles(); }, {"TEXC_CACHE_MB", "1G"}));
}

TEST_F(Cache, IsInTheUsualPlace) {
  set("TEXC_CACHE_DIR", nullptr);
  set("XDG_CACHE_HOME", nullptr);
  set("HOME", parent.path().c_str());
  compiles();
  EXPECT_TRUE(fs::exists(parent / ".cache/texc"));
  set("XDG_CACHE_HOME", (parent / "caches").c_str());
  compiles();
  EXPECT_TRUE(fs::exists(parent / "caches/texc"));
}

TEST_F(Cache, IsPrivate) {
  const mode_t mask = umask(0);
  compiles();
  umask(mask);
  const fs::path entry = entries().at(0);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  for (const fs::path& place : {entry, folder}) {
    fs::permissions(place, fs::perms::others_write, fs::perm_options::add);
    EXPECT_TRUE(compiles()) << "others could have written " << place;
  }
}

TEST_F(Cache, ReplacesADamagedEntry) {
  compiles();
  const fs::path entry = entries().at(0);
  const std::string whole = read_file(entry);
  compiles({}, 3);
  const std::string other = read_file(entries()[entries()[0] == entry ? 1 : 0]);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), flipped,
                                     std::string(whole.size(), '\xFF'), other}) {
    write_file(entry, damaged);
    EXPECT_TRUE(compiles());
    EXPECT_FALSE(compiles());
  }
  fs::remove(entry);
  mkfifo(entry.c_str(), 0600);
  EXPECT_TRUE(compiles());
}

TEST_F(Cache, KeepsToItsSizeAndDropsWhatWasUsedLongestAgo) {
  const stored::Cache cache(folder, megabyte);
  cache.keep(key(0), code(0, 50000));
  write_file(folder / "notes.txt", "not texc's");
  for (int i = 1; i < 60; ++i) {
    for (const fs::path& entry : entries()) {
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::minutes(1));
    }
    ASSERT_TRUE(cache.find(key(0))) << i;
    cache.keep(key(i), code(i, 50000));
    ASSERT_LE(bytes_used(), megabyte);
  }
  EXPECT_FALSE(cache.find(key(1)));
  EXPECT_TRUE(cache.find(key(50)));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
  cache.keep(key(99), code(99, megabyte));
  EXPECT_FALSE(cache.find(key(99)));
  EXPECT_TRUE(cache.find(key(50)));
}

TEST_F(Cache, ServesProcessesThatWriteReadAndTrimAtOnce) {
  const stored::Cache cache(folder, megabyte);
  const auto work = [&] {
    int hits = 0;
    for (int i = 0; i < 400; ++i) {
      const int number = i % 3 == 0 ? i : i % 7;
      const std::optional<Record> found = cache.find(key(number));
      if (!found) cache.keep(key(number), code(number, 30000));
      if (found && found->bytes != code(number, 30000).bytes) return false;
      hits += found ? 1 : 0;
    }
    return hits > 0;
  };
  const std::function<void(int)> start = [&](int more) {
    if (more > 0) {
      EXPECT_EQ(in_child(work, [&](pid_t) { start(more - 1); }), 0);
    }
  };
  start(4);
  EXPECT_LE(bytes_used(), 2 * megabyte);
}

TEST_F(Cache, OutlivesAKillDuringAWrite) {
  const stored::Cache cache(folder, 64 * megabyte);
  const Record large = code(1, 20 * megabyte);
  const auto write_for_ever = [&] {
    while (true) cache.keep(key(1), large);
    return true;
  };
  const auto has_draft = [&] {
    return fs::exists(folder) && std::ranges::any_of(entries(), [](const fs::path& entry) {
             return entry.extension() != ".texc";
           });
  };
  while (!has_draft()) {
    in_child(write_for_ever, [&](pid_t child) {
      while (!has_draft()) usleep(100);
      kill(child, SIGKILL);
    });
  }
  EXPECT_EQ(cache.find(key(1)).value_or(large).bytes, large.bytes);
  for (int i = 2; i < 6; ++i) cache.keep(key(i), large);
  EXPECT_TRUE(cache.find(key(5)));
  EXPECT_FALSE(has_draft());
}

// To the writer, a limit on the size of files is a disk that fills up.
TEST_F(Cache, OutlivesAFullDisk) {
  const auto limit_files = [](rlim_t bytes) {
    const rlimit limit{bytes, bytes};
    return setrlimit(RLIMIT_FSIZE, &limit) == 0;
  };
  EXPECT_EQ(in_child([&] { return limit_files(100) && compiles() && compiles(); }), 0);

  const stored::Cache cache(folder, 64 * megabyte);
  const Record large = code(1, 20 * megabyte);
  const auto write_until_it_fails = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    for (rlimit now{}; getrlimit(RLIMIT_FSIZE, &now) == 0 && now.rlim_cur > 100;) {
      cache.keep(key(1), large);
    }
    return true;
  };
  const auto fill_up = [&](pid_t child) {
    while (!fs::exists(folder) || entries().empty()) usleep(100);
    const rlimit limit{100, 100};
    prlimit(child, RLIMIT_FSIZE, &limit, nullptr);
  };
  EXPECT_EQ(in_child(write_until_it_fails, fill_up), 0);
  EXPECT_EQ(entries().size(), cache.find(key(1)) ? 1 : 0);
}

TEST_F(Cache, IsStillReadWhereItCannotBeWritten) {
  const auto as_a_user = [&] {
    constexpr uid_t nobody = 65534;  // Root may write anywhere.
    if (geteuid() == 0 && (chown(parent.path().c_str(), nobody, -1) != 0 || setuid(nobody) != 0)) {
      return false;
    }
    compiles();
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
    const bool works = !compiles() && compiles({}, 3) && compiles({}, 3);
    fs::permissions(folder, fs::perms::owner_all);
    return works;
  };
  EXPECT_EQ(in_child(as_a_user), 0);

  write_file(parent / "file", "");
  set("TEXC_CACHE_DIR", (parent / "file/cache").c_str());
  EXPECT_TRUE(compiles());
}

}  // namespace
}  // namespace texc::test
