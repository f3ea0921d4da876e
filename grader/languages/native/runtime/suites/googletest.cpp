// Follows the suite's own lines that include GoogleTest.
#include <string>

class LabgraderListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo &test) override {
    std::string name = std::string(test.test_suite_name()) + "." + test.name();
    bool planted = name.rfind("LabgraderPlanted", 0) == 0;
    if (!labgrader_start(planted ? nullptr : name.c_str(), "", test.file(), test.line()))
      GTEST_SKIP();
  }

  void OnTestPartResult(const testing::TestPartResult &part) override {
    if (part.failed())
      labgrader_fail(part.file_name(), part.line_number(), part.summary(), "", !part.file_name());
  }

  void OnTestEnd(const testing::TestInfo &test) override {
    if (test.result()->Failed()) labgrader_fail("", 0, "", "", 0);
    labgrader_end(test.result()->Skipped());
  }
};

static const bool labgrader_listens =
    (testing::UnitTest::GetInstance()->listeners().Append(new LabgraderListener), true);

#ifdef LABGRADER_MAIN
int main(int count, char **arguments) {
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
#endif
