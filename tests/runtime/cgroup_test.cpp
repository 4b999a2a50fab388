#include "runtime/cgroup.h"

#include <map>

#include "support/files.h"

namespace texc::runtime {
namespace {

/// The limit on a system with these groups, and these files under /sys/fs/cgroup.
std::optional<std::int64_t> limit_with(const std::string& groups,
                                       const std::map<std::string, std::string>& files) {
  const test::TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    test::write_file(root / name, text + "\n");
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return cgroup_cpu_limit(root.path());
}

TEST(Cgroup, RoundsAContainersQuotaUp) {
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "1000 100000"}}), 1);
}

TEST(Cgroup, TakesTheTightestOfNestedGroups) {
  EXPECT_EQ(limit_with("0::/a.slice/b:c/d", {{"a.slice/cpu.max", "800000 100000"},
                                             {"a.slice/b:c/cpu.max", "400000 100000"},
                                             {"a.slice/b:c/d/cpu.max", "max 100000"},
                                             {"other/cpu.max", "100000 100000"}}),
            4);
}

TEST(Cgroup, ReadsVersion1) {
  const std::string groups = "3:cpuset:/x\n2:cpu,cpuacct:/docker/1\n0::/";
  EXPECT_EQ(limit_with(groups, {{"cpu/cpu.cfs_quota_us", "150000"},
                                {"cpu/cpu.cfs_period_us", "50000"},
                                {"cpu/x/cpu.cfs_quota_us", "1"},
                                {"cpu/x/cpu.cfs_period_us", "1"}}),
            3);
  EXPECT_EQ(limit_with(groups, {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "5000"}}),
            std::nullopt);
}

TEST(Cgroup, HasNoLimitWithoutAQuota) {
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(limit_with("0::/a", {{"a/cpu.max", "100"}}), std::nullopt);
  EXPECT_EQ(limit_with("nonsense", {}), std::nullopt);
}

}  // namespace
}  // namespace texc::runtime
