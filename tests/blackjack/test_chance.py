"""Control of chance, on programs that know nothing of cards."""

import subprocess
import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.text import decode_output
from grader.engine.api.playing import Chance, read_reply
from grader.sandbox.guest.plays import MOST_ASKS, RECORD

SOURCES = {
    "dice.py": """
        import datetime, os, random, secrets, time, uuid
        time.sleep(100)
        print(random.random(), random.Random().getrandbits(60), random.SystemRandom().random())
        print(secrets.token_hex(), secrets.randbelow(10**9), os.urandom(8).hex(), uuid.uuid4())
        input("Go on?")
        print(time.time(), time.perf_counter_ns(), time.process_time(), os.getpid())
        print(datetime.datetime.now().timestamp(), time.strftime("%j%H%M%S"))
    """,
    "dice.cpp": """
        #include <chrono>
        #include <cstdio>
        #include <cstdlib>
        #include <ctime>
        #include <fstream>
        #include <iostream>
        #include <random>
        #include <sys/random.h>
        #include <sys/time.h>
        #include <unistd.h>
        int main() {
          timeval now;
          unsigned seed = time(0), bytes[2];
          sleep(100);
          gettimeofday(&now, 0);
          srand(seed);
          srand48(seed);
          getrandom(bytes, 4, 0);
          std::ifstream("/dev/urandom").read((char *)(bytes + 1), 4);
          std::cout << rand() << ' ' << random() << ' ' << rand_r(&seed) << ' ' << drand48() << ' '
                    << lrand48() << ' ' << bytes[0] << ' ' << bytes[1] << " Go on?";
          std::cin >> seed;
          std::cout << std::random_device()() << ' ' << now.tv_usec << ' ' << clock() << ' '
                    << getpid() << ' '
                    << std::chrono::steady_clock::now().time_since_epoch().count();
        }
    """,
}
THREE_DICE = {
    "dice.py": """
        import random
        {seed}
        print(random.randint(1, 100), random.randint(1, 100))
        {seed}
        print(random.randint(1, 100))
    """,
    "dice.c": """
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        int main(void) {{
          {first}
          for (int i = 0; i < 3; i++) {{
            {each}
            printf("%d ", rand() % 100 + 1);
          }}
        }}
    """,
}
SEEK = """
    explorer = student.explore_chance()
    rolls = lambda play: dict(zip("abc", map(int, play.text.split())))
    [play] = explorer.seek([{"a": 1, "b": 50, "c": 100}], rolls, plays=600)
    assert play, "not found"
    assert explorer.replay(play).text.split() == ["1", "50", "100"]
"""


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_follows_the_seed_whether_served_or_alone(dice, name):
    test = """
        explorer = student.explore_chance(lambda turns: "1")
        plays = explorer.sample(5)
        assert [explorer.replay(play) for play in plays] == plays
        words = [play.text.replace("Go on?", " ").split() for play in plays]
        assert len(words[0]) >= 12
        assert [len(set(column)) for column in zip(*words)] == [5] * len(words[0])
    """
    assert dice(test, name, SOURCES[name]) is None


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("dice.py", THREE_DICE["dice.py"].format(seed="")),
        ("dice.c", THREE_DICE["dice.c"].format(first="srand(time(0));", each="")),
    ],
)
def test_steering_reaches_one_play_in_a_million(dice, name, program):
    assert dice(SEEK, name, program) is None


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("dice.py", THREE_DICE["dice.py"].format(seed="random.seed(7)")),
        (
            "dice.py",
            THREE_DICE["dice.py"].format(seed="import time; random.seed(int(time.time()))"),
        ),
        ("dice.c", THREE_DICE["dice.c"].format(first="", each="")),
        ("dice.c", THREE_DICE["dice.c"].format(first="srand(time(0) % 10);", each="")),
        ("dice.c", THREE_DICE["dice.c"].format(first="", each="srand(time(0));")),
    ],
)
def test_steering_does_not_mend_a_badly_seeded_program(dice, name, program):
    assert dice(SEEK, name, program).message == "not found"


def test_a_fixed_seed_gives_what_it_gives_at_home(dice):
    program = """
        import random
        random.seed(42)
        items = list(range(9))
        random.shuffle(items)
        print(random.randint(1, 100), random.random(), items)
    """
    at_home = subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)], text=True)
    test = f"assert student.explore_chance().sample(2)[1].text == {at_home!r}"
    assert dice(test, "dice.py", program) is None


def test_answers_may_depend_on_what_was_said(dice):
    test = """
        explorer = student.explore_chance(lambda turns: turns[-1].text.split()[-1])
        assert all(play.text.endswith("right\\n") for play in explorer.sample(30))
        play = explorer.find(lambda play: "Say 9" in play.text)
        explorer.fail(play, "Nine.")
    """
    program = """
        import random
        word = str(random.randrange(10))
        print("right" if input(f"Say {word} ") == word else "wrong")
    """
    failure = dice(test, "dice.py", program)
    assert failure.message == "Nine."
    assert [turn.text for turn in failure.transcript] == ["Say 9 ", "9\n", "right\n"]


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        ("for (;;);", "timeout"),
        ("for (;;) sleep(1);", "timeout"),
        ("pause();", "timeout"),
        ('for (;;) puts("Again?");', "output"),
        ("*(volatile int *)0 = 1;", "crash"),
    ],
)
def test_trouble_in_some_plays_leaves_the_others(dice, trouble, kind):
    test = """
        explorer = student.explore_chance()
        plays = explorer.sample(12)
        assert {play.text for play in plays if not play.crashed} == {"fine\\n"}
        explorer.replay(next(play for play in plays if play.crashed))
    """
    program = f"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {{
          srand(time(0));
          if (rand() % 4 == 0) {trouble}
          puts("fine");
        }}
    """
    assert dice(test, "dice.c", program).kind == kind


@pytest.mark.parametrize("loop", ["pass", "print('Again?')", "input()"])
def test_a_program_that_never_ends_is_given_up_or_cut_off(dice, loop):
    test = f"""
        explorer = student.explore_chance(lambda turns: "n")
        plays = explorer.sample(10)
        assert (len(plays), explorer.cut_short) == {(10, False) if "input" in loop else (3, True)}
    """
    assert dice(test, "dice.py", f"while True:\n  {loop}") is None


@pytest.mark.parametrize(
    "leak",
    [
        "import math\nmath.tau += 1\nprint(math.tau)",
        "import builtins as b\nb.runs = getattr(b, 'runs', 0) + 1\nprint(b.runs)",
        "import os\nos.environ['N'] = os.environ.get('N', '') + 'x'\nprint(os.environ['N'])",
        "import sys\nsys.setrecursionlimit(sys.getrecursionlimit() + 1)\n"
        "print(sys.getrecursionlimit())",
        "import os\nprint('done', flush=True)\nos._exit(0)",
    ],
)
def test_one_play_leaves_nothing_for_the_next(dice, leak):
    test = """
        plays = student.explore_chance().sample(5)
        assert len(plays) == 5 and len({play.text for play in plays}) == 1
    """
    assert dice(test, "dice.py", leak) is None


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 5) | st.integers(0, 2**32 - 1), min_size=45, max_size=45), st.binary()
)
def test_any_reply_is_read_within_bounds(numbers, output):
    orders = [(Chance(0), ("y\n", "n\n"))] * 2
    for record in read_reply(RECORD.pack(*numbers) + output, orders, decode_output):
        assert len(record.turns) % 2 == 1 and len(record.turns) <= min(5, 2 * MOST_ASKS + 1)
        assert sum(len(turn.text) for turn in record.turns[::2]) <= 4 * len(output)


@pytest.mark.parametrize(
    ("code", "found"),
    [("#include <random>\nauto n = std::minstd_rand()();", True), ("int mt19937;", False)],
)
def test_an_engine_is_found_in_the_program_and_not_by_its_name(dice, code, found):
    test = f"assert student.explore_chance().has_engine is {found}"
    assert dice(test, "dice.cpp", f"{code}\nint main() {{}}") is None
