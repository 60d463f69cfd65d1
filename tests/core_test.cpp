#include <algorithm>

#include "core/csv.hpp"
#include "core/option_table.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

TEST(Text, NumbersSortByValue) {
  std::vector<std::string> names = {"b", "a10", "900", "a2", "10", "5", "05", "a"};
  std::ranges::sort(names, natural_less);
  EXPECT_EQ(names, (std::vector<std::string>{"05", "5", "10", "900", "a", "a2", "a10", "b"}));
}

TEST(Text, SuggestsTheNearestNameOrListsThem) {
  EXPECT_EQ(suggest("dgfr", {"naive", "dfgr"}), "did you mean 'dfgr'?");
  EXPECT_EQ(suggest("steps", {"size", "classifier.steps"}), "did you mean 'classifier.steps'?");
  EXPECT_EQ(suggest("zzz", {"naive", "dfgr"}), "expected one of naive, dfgr");
}

TEST(Text, ControlCharactersAreSpelledOut) {
  EXPECT_EQ(printable("a\x1b[31m\n\xc2\x9b\xc3\xa9"), "a\\x1b[31m\\x0a\\u009b\xc3\xa9");
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv_line({"=1+1", "a,\"b\"", "-1", -2.5, nullptr, " @x"}),
            "'=1+1,\"a,\"\"b\"\"\",-1,-2.5,,' @x\n");
}

TEST(Options, ParseCheckAndPrintBack) {
  int64_t steps = 1;
  double rate = 0.5;
  bool decay = true;
  OptionTable table;
  table.add("steps", steps, {0, 10}, "").add("rate", rate, {0, 1}, "").add("decay", decay, "");
  table.apply({{"steps", "7"}, {"rate", "1e-4"}, {"decay", "false"}});
  EXPECT_EQ(table.values(), (Settings{{"steps", "7"}, {"rate", "0.0001"}, {"decay", "false"}}));
  for (const char* wrong : {"11", "1.5", "", "3x"}) {
    EXPECT_TRUE(fails_with("an integer from 0 to 10", [&] { table.apply({{"steps", wrong}}); }));
  }
  EXPECT_TRUE(fails_with("a number", [&] { table.apply({{"rate", "nan"}}); }));
  EXPECT_TRUE(fails_with("did you mean 'rate'", [&] { table.apply({{"rat", "1"}}); }));
}

TEST(Random, DependsOnlyOnItsPath) {
  const Tensor first = Random(1).fork("a").fork(2).normal({8});
  EXPECT_TRUE(first.equal(Random(1).fork("a").fork(2).normal({8})));
  EXPECT_FALSE(first.equal(Random(1).fork("a").fork(3).normal({8})));
  EXPECT_FALSE(first.equal(Random(2).fork("a").fork(2).normal({8})));
}

TEST(Random, TruncatesTheNormal) {
  const Tensor drawn = Random(0).truncated_normal({100000}, 0.9);
  EXPECT_NEAR(drawn.abs().max().item<double>(), 0.9, 1e-3);
  // 1 - 2 a pdf(a) / (2 cdf(a) - 1) at a = 0.9.
  EXPECT_NEAR(drawn.var().item<double>(), 0.2420, 0.003);
}

TEST(Random, ChoosesInProportion) {
  const Tensor counts = Random(0).choices(at::tensor({1.F, 0.F, 3.F}), 40000).bincount();
  EXPECT_TRUE(close(counts / 40000.0, at::tensor({0.25, 0.0, 0.75}), 0.01));
}

}  // namespace
}  // namespace reverie::test
