# Changes to the references that no test can tell from the original.
- file: blackjack.c
  before: "return card.rank > 10 ? 10 : card.rank;"
  after: "return card.rank >= 10 ? 10 : card.rank;"
  reason: A ten is worth 10 on either branch.
- file: blackjack.c
  before: "return card.rank > 10 ? 10 : card.rank;"
  after: "return card.rank > 9 ? 10 : card.rank;"
  reason: A ten is worth 10 on either branch.
- file: blackjack.cpp
  before: "return dealt.rank > 10 ? 10 : dealt.rank;"
  after: "return dealt.rank >= 10 ? 10 : dealt.rank;"
  reason: A ten is worth 10 on either branch.
- file: blackjack.cpp
  before: "return dealt.rank > 10 ? 10 : dealt.rank;"
  after: "return dealt.rank > 9 ? 10 : dealt.rank;"
  reason: A ten is worth 10 on either branch.
