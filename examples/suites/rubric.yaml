# A kit of labs whose tests are suites: each is run by its own runner, unchanged.
# Try one from this folder: grader grade classes/queue --lab queue
format: 1
course: Examples of suites
split: {correctness: 100}
criteria:
  works: {title: Does it work?}

labs:
  temperature:
    title: Temperatures (unittest)
    points: 10
    languages: {python: temperature.py}
    criteria:
      works: {title: Does it work?, public: 20}
    suites:
      public: {runner: unittest, tests: test_public.py, public: true}
      hidden:
        runner: unittest
        tests: test_hidden.py
        checks:
          test_below_absolute_zero: {weight: 2, hint: Nothing is colder than -273.15 °C.}

  rainfall:
    title: Rainfall (a notebook with pandas)
    points: 10
    languages:
      python: {file: rainfall.ipynb, packages: [pandas, matplotlib]}
    support: rainfall.csv
    limits: {cpu_seconds: 3, check_seconds: 10}
    suites:
      hidden: {runner: pytest, tests: test_rainfall.py}

  queue:
    title: A ring queue (JUnit 5)
    points: 10
    languages: {java: src/main/java/RingQueue.java}
    limits: {cpu_seconds: 2}
    suites:
      hidden: {runner: junit, tests: src/test/java}

  list:
    title: A linked list (C, with a Makefile)
    points: 10
    languages: {c: list.c}
    support: list.h
    suites:
      hidden:
        runner: asserts
        tests: test_list.c
        files: Makefile
        build: make test_list
        program: test_list
        no_leaks: true

  leap-tests:
    title: Tests for leap years (students write the tests)
    points: 10
    languages: {python: test_leap.py}
    suites:
      own: {runner: pytest, subject: leap.py, bugs: bugs, mutants: 2}
