# Mutants that `grader verify --mutate` makes, and that no input can tell from the reference.

- file: thirty_one.cpp
  before: "if (cards[0] == cards[1] && cards[1] == cards[2]) {"
  after: "if (cards[0] == cards[2] && cards[1] == cards[2]) {"
  reason: Any two equalities among three cards make all three equal.
- file: thirty_one.cpp
  before: "if (cards[0] == cards[1] && cards[1] == cards[2]) {"
  after: "if (cards[0] == cards[1] && cards[0] == cards[2]) {"
  reason: Any two equalities among three cards make all three equal.
- file: thirty_one.cpp
  before: "int winner = 0;"
  after: "int winner = -1;"
  reason: The first hand always beats the starting `best`, so this value is never returned.
- file: thirty_one.cpp
  before: "int winner = 0;"
  after: "int winner = 1;"
  reason: The first hand always beats the starting `best`, so this value is never returned.
- file: thirty_one.cpp
  before: "double best = 0;"
  after: "double best = -1;"
  reason: The lowest hand, 2 2 3, is worth 7, so the first hand beats this too.
- file: thirty_one.cpp
  before: "double best = 0;"
  after: "double best = 1;"
  reason: The lowest hand, 2 2 3, is worth 7, so the first hand beats this too.

- file: ThirtyOne.java
  before: "if (cards[0].equals(cards[1]) && cards[1].equals(cards[2])) {"
  after: "if (cards[0].equals(cards[2]) && cards[1].equals(cards[2])) {"
  reason: Any two equalities among three cards make all three equal.
- file: ThirtyOne.java
  before: "if (cards[0].equals(cards[1]) && cards[1].equals(cards[2])) {"
  after: "if (cards[0].equals(cards[1]) && cards[0].equals(cards[2])) {"
  reason: Any two equalities among three cards make all three equal.
- file: ThirtyOne.java
  before: "int winner = 0;"
  after: "int winner = -1;"
  reason: The first hand always beats the starting `best`, so this value is never returned.
- file: ThirtyOne.java
  before: "int winner = 0;"
  after: "int winner = 1;"
  reason: The first hand always beats the starting `best`, so this value is never returned.
- file: ThirtyOne.java
  before: "double best = 0;"
  after: "double best = -1;"
  reason: The lowest hand, 2 2 3, is worth 7, so the first hand beats this too.
- file: ThirtyOne.java
  before: "double best = 0;"
  after: "double best = 1;"
  reason: The lowest hand, 2 2 3, is worth 7, so the first hand beats this too.
