"""The lab's reader, on made-up transcripts."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import Turn

DECK = [(rank, suit) for rank in range(1, 14) for suit in "schd"]
LETTERS = "A 2 3 4 5 6 7 8 9 10 J Q K".split()
WORDS = "ace two three four five six seven eight nine ten jack queen king".split()
SUITS = {"s": "spades", "c": "clubs", "h": "hearts", "d": "diamonds"}
SPELLINGS = [
    *"{R}{sym} {R}{sym}\ufe0f [{R}{sym}] {R}{S} {R}{s} {r}{s} {n}{s} {n:02}{S} {T}{sym}".split(),
    *"{sym}{R} {S}{n} {R}-{Suit} {WORD}_OF_{SUIT} {R}/{s} {n},{s} {face} {R}({s})".split(),
    "{n} {s}",
    "{n} of {s}",
    "{R} of {Suit}",
    "{Word} of {Suit}",
    "{word} of {suit}",
    "{Word} ({n}) of {Suit}",
    "{Word} of {Suit} ({R}{sym})",
    "{Suit} {R}",
    "({n}, '{s}')",
    "\x1b[31m{R}\x1b[0m\x1b[1m{sym}\x1b[0m",
    "Rank: {n} Suit: {s}",
    "suit={s}, rank={n}",
    "rank {n} and suit {s}",
    "card is a {n} with suit {s}",
    "the {n} of suit {s}",
    "Card(rank={n}, suit='{s}')",
    "{{'rank': {n}, 'suit': '{s}'}}",
    "Rank: {n}, Value: 10, Suit: {s}",
    "\n  Suit: {Suit}\n  Rank: {Word}\n",
    "\n+----+\n|{R:<4}|\n| {sym}  |\n+----+\n",
]
LAYOUTS = [
    "{0} {1}\n",
    "Card 1: {0}\nCard 2: {1}\n",
    "As you can see, you got {0} as your first card, and {1}.\n",
    "Ah, a fine hand! First card {0}, second card {1}\nYour hand: {0} & {1}\n",
    "{0} then {1} makes 12 points\n",
    "YOU GOT {0} AS CARD AND {1} MAKING TWO\n",
]


def spell(form, card):
    rank, suit = card
    letter, word, name = LETTERS[rank - 1], WORDS[rank - 1], SUITS[suit]
    face = chr(0x1F0A0 + 16 * "shdc".index(suit) + rank + (rank > 11))
    return form.format(
        n=rank,
        R=letter,
        r=letter.lower(),
        T=letter.replace("10", "T"),
        word=word,
        Word=word.title(),
        WORD=word.upper(),
        face=face,
        suit=name,
        Suit=name.title(),
        SUIT=name.upper(),
        s=suit,
        S=suit.upper(),
        sym="♠♣♥♦"["schd".index(suit)],
    )


def talk(*texts):
    return tuple(Turn(text, typed=index % 2 == 1) for index, text in enumerate(texts))


def reader_of(reading, runs):
    return reading.reading.Reader(reading.playing.Player(), runs)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_card_in_every_spelling(reading, layout):
    hands = [*zip(DECK, random.Random(0).sample(DECK, 52), strict=True), (DECK[0], DECK[0])]
    misread = {}
    for form in SPELLINGS:
        runs = [talk(layout.format(*(spell(form, card) for card in hand))) for hand in hands]
        reader = reader_of(reading, runs)
        for run, hand in zip(runs, hands, strict=True):
            if reader.read(run).hand != hand:
                misread[form] = run[0].text
    assert misread == {}


def read_one(reading, *texts):
    """Among runs that share no chatter with it."""
    others = [talk(f"{rank}♠ {rank}♥") for rank in range(1, 14)]
    return reader_of(reading, others).read(talk(*texts))


@pytest.mark.parametrize(
    "line",
    [
        "Total: 15 (get close to 21)",
        "15 points",
        "Your score is:\n15",
        "Your score? 15",
        "Hand value\n--------------------\n15",
        "SCORE 15/21",
        "Value: 9 + 6 = 15",
        "9♠ is worth 9\n6♥ is worth 6\nThe hand is worth 15.0",
        "Your 1st hand's total is...15!",
    ],
)
def test_scores(reading, line):
    assert read_one(reading, f"9♠ 6♥\n{line}\n").deal[-1].scores.count(15) == 1


def test_cards_that_the_player_might_have_had_are_not_in_the_hand(reading):
    game = read_one(reading, "A♠ 6♥\nWith the J♠ you would have won")
    assert [*map(str, game.hand)] == ["A♠", "6♥"]


@pytest.mark.parametrize(
    ("after", "drawn"),
    [
        ("K♦", ["K♦"]),
        ("9♠ 6♥ K♦", ["K♦"]),
        ("You drew 6♥", ["6♥"]),
        ("9♠ 6♥ 9♠", ["9♠"]),
        ("You drew 6♥. Hand: 9♠ 6♥ 6♥", ["6♥"]),
        ("9♠ 6♥", []),
        ("You got 5h as card 3", ["5♥"]),
    ],
)
def test_the_third_card(reading, after, drawn):
    assert [*map(str, read_one(reading, "9♠ 6♥ Hit?", "y\n", after).drawn)] == drawn


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("9♠ 6♥\nHit or stand?\nYour choice: ", "HIT"),
        ("9♠ 6♥\nHit?", "HIT"),
        ("A♠ J♠ jackpot\nHit?", "HIT"),
        ("9♠ 6♥\nWould you like to hit?\nType y or n and press Enter:", "HIT"),
        ("9♠ 6♥\nYou can take a hit.\nDo you want to? (y/n)", "HIT"),
        ("9♠ 6♥\n(H)it or (S)tand\n> ", "HIT"),
        ("9♠ 6♥\nWhy not take a hit?", "HIT"),
        ("9♠ 6♥\nHit (y for yes, n for no):", "HIT"),
        ("9♠ 6♥\nPlay again? (y/n)", "n"),
        ("9♠ 6♥\n1. Play\n2. Rules\n3. Quit\n> ", "3"),
        ("9♠ 6♥\nOnce more? 1 = sure, 0 = stop: ", "0"),
        ("9♠ 6♥\nType y for a hit, or just press Enter to stay: ", "HIT"),
        ("9♠ 6♥\nHit? Or press Enter to stay: ", "HIT"),
        ("9♠ 6♥\nHit any key to leave", ""),
    ],
)
def test_answers(reading, said, typed):
    assert reading.playing.Player().answer(talk(said), hit="HIT") == typed


@pytest.mark.parametrize(
    ("said", "keys"),
    [
        ("You may hit once. What is your name? ", ("Sam",)),
        ("Type y to hit.\nHit ENTER to deal", ("",)),
        ("Welcome!\n", ()),
        ("1. Play\n2. Quit\n> ", ("1", "2")),
        ("[P] Play\n[Q] Quit\nYour choice: ", ("P", "Q")),
        ("(D)eal or (L)eave?", ("D", "L")),
        ("Type 'go' to begin", ("go",)),
        ("Type deal to begin", ("deal",)),
        ("Enter your bet: ", ()),
    ],
)
def test_the_answers_that_a_prompt_offers(reading, said, keys):
    assert reading.playing.offered(said) == keys


def test_a_second_round_is_no_part_of_the_game(reading):
    game = read_one(reading, "A♠ J♠\nYou hit 21! Again?", "y\n", "5♥ 5♥\nHit?", "n\n", "")
    assert ([*map(str, game.hand)], game.drawn) == (["A♠", "J♠"], ())


PIECES = "A 10 14 as As of ♠ h | Rank: Suit: hit score jackpot no bust . , \n \x1b[ 99999".split(
    " "
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.lists(st.sampled_from([*PIECES, " "]) | st.text(max_size=2)).map("".join),
        min_size=3,
        max_size=3,
    )
)
def test_any_output_is_read_or_left_unread(reading, texts):
    run = talk(texts[0], "y\n", texts[1], "n\n", texts[2])
    game = reader_of(reading, [run, talk(texts[2])]).read(run)
    assert len(game.hand) in (0, 2)
    assert set(game.drawn) <= set(reading.reading.cards_of(game.said[1]))
    assert isinstance(reading.playing.Player().answer(run), str)
