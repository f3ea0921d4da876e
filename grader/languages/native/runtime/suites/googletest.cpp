// Follows the suite's own lines that include GoogleTest.
#include <string>

#ifdef __GLIBC__
#include <stdlib.h>
#include <string.h>

// GoogleTest captures output in /tmp, whatever TMPDIR says. The name must keep its length.
extern "C" int labgrader_mkstemp(char *name) __asm__("mkstemp");
extern "C" int labgrader_mkstemp(char *name) {
  if (strncmp(name, "/tmp/", 5) == 0) memcpy(name, ".////", 5);
  return mkostemp(name, 0);
}
#endif

class LabgraderListener : public testing::EmptyTestEventListener {
  void OnTestCaseStart(const testing::TestCase &tests) override { labgrader_group(tests.name()); }

  void OnTestCaseEnd(const testing::TestCase &) override { labgrader_group(""); }

  void OnTestStart(const testing::TestInfo &test) override {
    std::string name = std::string(test.test_case_name()) + "." + test.name();
    bool planted = name.rfind("LabgraderPlanted", 0) == 0;
    labgrader_start(planted ? nullptr : name.c_str(), "", test.file(), test.line());
  }

  void OnTestPartResult(const testing::TestPartResult &part) override {
    if (part.failed())
      labgrader_fail(part.file_name(), part.line_number(), part.summary(), "", !part.file_name());
  }

  void OnTestEnd(const testing::TestInfo &test) override {
    if (test.result()->Failed()) labgrader_fail("", 0, "", "", 0);
    labgrader_end(!test.result()->Passed());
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
