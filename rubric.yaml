# yaml-language-server: $schema=docs/rubric.schema.json
# The rubric: what each lab is worth and how it is marked.
# Edit freely. The grader reports every mistake with its line, and after a
# change of points or weights `grader grade` rescores without rerunning code.
format: 1
course: Introduction to Programming

# ---------------------------------------------------------------------------
# Everything above `labs` holds for every lab. To change it for one lab,
# repeat the key inside that lab.
# ---------------------------------------------------------------------------

# How each part's points divide, in percent. The two add up to 100.
split:
  correctness: 70
  style: 30

# What a student's report shows of a hidden check that failed:
#   nothing   only that it failed
#   hint      its title and hint
#   example   also one failing call, with the expected and the actual result
reveal: example

# Random inputs are drawn from this number, so every student gets the same.
seed: 0

# Correctness divides among these by weight. A test names its criterion;
# `compiles` is the grader's own check that the code builds.
criteria:
  compiles:
    title: Does it compile?
    weight: 10
  works:
    title: Does it work?
    weight: 50
    public: 20          # percent of this criterion that the public tests decide
  bugs:
    title: Are there any bugs?
    weight: 40
  # design:             # a criterion that staff mark with `grader mark`
  #   title: Is it well organised?
  #   by_hand: true
  #   points: 5         # exactly this much of the first part; the rest is split

# Style divides among three criteria by `weight` (0 switches one off).
# Each rule within them takes:
#   weight    percent of the criterion lost if the whole file is affected
#   cap       the most that the rule can cost, in percent of the criterion
#   enabled   false switches the rule off
style:
  # preset: pep8        # or four-space; then take out `spaces` and `max_columns`
  earned_on_work: true  # a file with next to no code earns little style
  allow_noqa: false     # true lets a `noqa` comment excuse its line
  indentation:
    weight: 10
    spaces: 2           # for each level
    depth: {weight: 100, cap: 100}
    tabs: {weight: 100, cap: 100}
  comments:
    weight: 10
    header: {weight: 30, cap: 30}         # a comment at the top of the file
    functions: {weight: 70, cap: 70}      # a comment on or in each function
    ignore_filler: true           # a comment such as `asdf` earns nothing
    count_stub_comments: false    # true if your stubs come with their comments
  guide:
    weight: 10
    max_columns: 80
    # Python. The cap holds for each pycodestyle code by itself.
    pycodestyle: {weight: 100, cap: 30}
    ignore: []          # codes to leave out, such as [E731, W391]
    # C, C++ and Java.
    line_length: {weight: 100, cap: 30}
    trailing_space: {weight: 100, cap: 30}
    one_statement: {weight: 100, cap: 30}
    goto: {weight: 100, cap: 30}
    mutable_global: {weight: 100, cap: 30}
    operator_spacing: {weight: 100, cap: 30}
    comma_spacing: {weight: 100, cap: 30}
    keyword_spacing: {weight: 100, cap: 30}
    bracket_spacing: {weight: 100, cap: 30}
    brace_spacing: {weight: 100, cap: 30}
    blank_lines: {weight: 100, cap: 30}
    commented_code: {weight: 100, cap: 30}
    # For every language, and off until you name them.
    # naming: on
    # magic_numbers: {allowed: [0, 1, 2]}
    # function_length: {max_lines: 40}
    # nesting_depth: {max_depth: 4}
    # unused_variables: on

# What student code may use. Going past a limit fails the check that was
# running, with the reason; the other checks still run.
limits:
  cpu_seconds: 1        # for one call, or one run of a program
  check_seconds: 5      # CPU time for all the calls of one check
  sleep_seconds: 2      # time spent asleep in one check
  wall_seconds: 60      # a backstop; work that meets it is tried again alone
  timeout_budget_seconds: 3   # once timeouts cost this, checks get a tenth of the time
  memory_mb: 256
  stack_mb: 8           # raise it for a lab that recurses deeply
  output_kb: 256        # for one call, or one run of a program
  disk_mb: 16           # in the private scratch folder
  files: 64
  processes: 16         # threads count too
  build_seconds: 20     # CPU time for the compiler
  build_memory_mb: 1024

# For `grader serve`.
portal:
  # max_attempts: 10
  pause_minutes: 0      # between one student's attempts
  before_release: public    # what students see: public, score or all

# A lab's files are in reference/<id>/ (staff only) and student_template/<id>/,
# with _ in place of -.
labs:
  thirty-one:
    title: ThirtyOne
    languages:          # the student's main file in each language
      python:
        file: thirty_one.py
      java:
        file: ThirtyOne.java
      cpp:
        file: thirty_one.cpp
        flags: -std=c++17
    functions:          # what the work must define, declared once for all languages
      - "ThirtyOne.findWinner(hands: list[str]) -> int"
    parts:
      main:
        title: Find the winner
        points: 100
    # deadline:
    #   due: 2027-02-05 23:59
    #   timezone: America/Chicago
    #   grace_minutes: 15
    #   penalty_per_day: 10     # percent of the score, for each day begun
    #   max_penalty: 50

  blackjack:
    title: Blackjack
    languages:
      cpp:
        file: blackjack.cpp
        flags: -std=c++17
      c:
        file: blackjack.c
        flags: -std=gnu17 -lm
      python:
        file: blackjack.py
    # The source labels its parts 8, 10 and 12, which are read here as running
    # totals. For 8 + 10 + 12, change the three `points`.
    parts:
      deal:
        title: "Part I: the deal"
        points: 8
      score:
        title: "Part II: the score and the rewards"
        points: 2
      hit:
        title: "Part III: the hit"
        points: 2
        extra_credit: true    # not counted in the "out of"
    # What the code must define and use. Names match in any letter case, so
    # these also cover Python's classes Card and Blackjack.
    structure:
      card:
        title: The program defines and uses `card`
        part: deal
        criterion: works
        type: card
        fields: [int rank, char suit]
      blackjack:
        title: The program defines and uses `blackjack`
        part: deal
        criterion: works
        type: blackjack
        fields: [card first, card second]
    limits:
      # One check plays the program up to 25,000 times, to find the rare hands.
      # A program too slow for that in this much CPU time goes to review.
      check_seconds: 30
