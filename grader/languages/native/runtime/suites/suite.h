/* Stands at the top of each file of tests. It includes nothing, so that it changes nothing. */
#ifndef LABGRADER_SUITE_H
#define LABGRADER_SUITE_H
#ifdef __cplusplus
extern "C" {
#endif
/* Whether the test is to run. One without a name is the planted test. */
int labgrader_start(const char *name, const char *title, const char *file, int line);
int labgrader_is_in_test(void);
/* The set-up of some tests begins. A failure between tests is of all the tests in this group. */
void labgrader_group(const char *name);
/* Only a test's first failure is kept. Any text may be null. */
void labgrader_fail(const char *file, int line, const char *text, const char *sides, int threw);
void labgrader_end(int skipped);
void labgrader_uncompiled(int number) __attribute__((noreturn));
#ifdef __cplusplus
}
#endif

#define LABGRADER_UNITY(name, call)                                                   \
  do {                                                                                \
    UNITY_COUNTER_TYPE labgrader_failed = Unity.TestFailures;                         \
    UNITY_COUNTER_TYPE labgrader_ignored = Unity.TestIgnores;                         \
    if (labgrader_is_in_test()) {                                                     \
      call;                                                                           \
      break;                                                                          \
    }                                                                                 \
    if (!labgrader_start(name, "", __FILE__, __LINE__)) break;                        \
    call;                                                                             \
    if (Unity.TestFailures != labgrader_failed) labgrader_fail(__FILE__, 0, 0, 0, 0); \
    labgrader_end(Unity.TestIgnores != labgrader_ignored);                            \
  } while (0)
#endif
