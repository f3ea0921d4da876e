format: 1
course: Programming 2
split: {correctness: 100}
criteria:
  works: {title: Does it work?}
term: {drop_lowest: 1, slip_days: 2}

labs:
  leap:
    title: Leap years
    points: 100
    languages: {python: leap.py}
    deadline: {due: 2090-02-05 23:59, timezone: America/Chicago, penalty_per_day: 10}
    criteria:
      works: {title: Does it work?, weight: 4, public: 25}
      design: {title: Is it well organised?, weight: 1, by_hand: true}
    suites:
      public: {runner: pytest, tests: test_public.py, public: true}
      hidden: {runner: pytest, tests: test_hidden.py}

  bank:
    title: Bank
    points: 10
    languages: {python: {file: bank.py, packages: [gradescope_utils]}}
    deadline: {due: 2020-02-12 23:59, timezone: America/Chicago, penalty_per_day: 10}
    suites:
      hidden: {runner: unittest, tests: test_bank.py}

  rain:
    title: Rain
    points: 20
    languages: {python: rain.ipynb}
    deadline: {due: 2020-02-19 23:59, timezone: America/Chicago, penalty_per_day: 10}
    suites:
      hidden: {runner: pytest, tests: test_rain.py}

  gcd:
    title: Greatest common divisor
    points: 30
    languages: {c: gcd.c}
    support: gcd.h
    suites:
      hidden: {runner: asserts, tests: test_gcd.c}
