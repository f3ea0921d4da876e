// Follows the suite's own lines that include Catch2, version 2 or 3.
#if CATCH_VERSION_MAJOR > 2
#ifndef CATCH_AMALGAMATED_HPP_INCLUDED
#include <catch2/catch_all.hpp>
#endif
using LabgraderBase = Catch::EventListenerBase;
using LabgraderHeard = void;
#else
using LabgraderBase = Catch::TestEventListenerBase;
using LabgraderHeard = bool;
#endif

struct LabgraderListener : LabgraderBase {
  using LabgraderBase::LabgraderBase;

  void testCaseStarting(Catch::TestCaseInfo const &test) override {
    LabgraderBase::testCaseStarting(test);
    bool planted = test.name.rfind("labgrader planted", 0) == 0;
    labgrader_start(planted ? nullptr : test.name.c_str(), "", test.lineInfo.file,
                    static_cast<int>(test.lineInfo.line));
    may_fail = test.okToFail();
  }

  LabgraderHeard assertionEnded(Catch::AssertionStats const &stats) override {
    Catch::AssertionResult const &result = stats.assertionResult;
    if (!result.isOk() && !may_fail) {
      std::string text(result.getMessage());
      bool threw = result.getResultType() == Catch::ResultWas::ThrewException;
      if (result.getResultType() == Catch::ResultWas::DidntThrowException)
        text = "Your code should throw an exception here.";
      labgrader_fail(result.getSourceInfo().file, static_cast<int>(result.getSourceInfo().line),
                     text.c_str(), threw ? "" : result.getExpandedExpression().c_str(), threw);
    }
    return static_cast<LabgraderHeard>(true);
  }

  void testCaseEnded(Catch::TestCaseStats const &stats) override {
    LabgraderBase::testCaseEnded(stats);
    if (stats.totals.testCases.failed) labgrader_fail("", 0, "", "", 0);
    labgrader_end(!stats.totals.testCases.passed && !stats.totals.testCases.failedButOk);
  }

  bool may_fail = false;
};
CATCH_REGISTER_LISTENER(LabgraderListener)
