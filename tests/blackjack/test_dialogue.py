import pytest

from grader.core.model import Turn

GREETERS = {
    "dice.py": """
        name = input("Name? ")
        print("Hello,", name)
        print(int(input()) * 2)
    """,
    "dice.c": """
        #include <stdio.h>
        int main(void) {
          char name[20];
          int n;
          printf("Name? ");
          scanf("%19s", name);
          printf("Hello, %s\\n", name);
          scanf("%d", &n);
          printf("%d\\n", n * 2);
        }
    """,
}


@pytest.mark.parametrize("name", GREETERS)
def test_a_failure_shows_the_talk_with_typed_input_marked(dice, name):
    test = """
        talk = student.start_dialogue()
        assert talk.said == "Name?"
        assert talk.answer("Ada") == "Hello, Ada" and not talk.ended
        assert talk.answer(21) == "43"
    """
    failure = dice(test, name, GREETERS[name])
    assert (failure.expected, failure.actual) == ("43", "42\n")
    assert failure.transcript == (
        Turn("Name? "),
        Turn("Ada\n", typed=True),
        Turn("Hello, Ada\n"),
        Turn("21\n", typed=True),
        Turn("42\n"),
    )


def test_answering_a_program_that_has_ended(dice):
    failure = dice("student.start_dialogue().answer('y')", "dice.py", "print('Bye')")
    assert failure.message == "Your program ended where it should have waited for input: 'y'."
    assert failure.transcript == (Turn("Bye\n"),)


def test_a_crash_keeps_the_talk_and_names_the_line(dice):
    test = "talk = student.start_dialogue(); talk.answer('Ada'); talk.answer('many')"
    failure = dice(test, "dice.py", GREETERS["dice.py"])
    assert (failure.kind, failure.frames[-1].line) == ("exception", 4)
    assert failure.transcript[3] == Turn("many\n", typed=True)


def test_end_of_input_and_exit_code(dice):
    test = """
        talk = student.start_dialogue(args=[3])
        talk.answer("a"), talk.answer("b")
        assert talk.code is None
        assert (talk.end_input(), talk.code) == ("2", 3)
    """
    program = "import sys\nprint(len(sys.stdin.readlines()))\nsys.exit(int(sys.argv[1]))"
    assert dice(test, "dice.py", program) is None


def test_a_loop_between_questions_is_stopped(dice):
    failure = dice("student.start_dialogue().answer('')", "dice.py", "input()\nwhile True: pass")
    assert failure.kind == "timeout"
