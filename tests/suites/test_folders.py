"""What `grader new --from` makes of the ways in which courses keep an assignment."""

import pytest
import support

from grader.authoring.course_folder import read_course_folder
from grader.languages import language

CODE = "def f(x):\n    return x\n"
JUNIT = "import org.junit.Test;\npublic class ATest { @Test public void t() { %s } }"


def uses(*modules):
    return f"import {', '.join(modules)}\ndef test_f():\n    assert True\n"


def recognised(tmp_path, files, language_id="python", solution=None):
    folder = read_course_folder(
        support.write(tmp_path, files), solution and tmp_path / solution, None
    )
    return folder, language(language_id).suite_support.recognise(folder.files, folder.programs)


@pytest.mark.parametrize(
    ("files", "written", "given", "hidden"),
    [
        (
            {"latest.py": CODE, "contest.py": CODE, "test_a.py": uses("latest", "contest")},
            ["contest.py", "latest.py"],
            [],
            [],
        ),
        (
            {"hw.py": "import aid\n" + CODE, "aid.py": "# Do not modify this file.\n" + CODE}
            | {"test_a.py": uses("hw")},
            ["hw.py"],
            ["aid.py"],
            [],
        ),
        (
            {"starter/hw.py": "", "starter/aid.py": CODE, "solution/aid.py": CODE}
            | {"solution/hw.py": "import aid\n" + CODE, "test_a.py": uses("hw")},
            ["hw.py"],
            ["aid.py"],
            [],
        ),
        (
            {"hw.py": CODE, "ref_impl.py": CODE, "test_a.py": uses("hw", "ref_impl")},
            ["hw.py"],
            [],
            ["ref_impl.py"],
        ),
        (
            {"q-1.py": CODE, "test_a.py": uses("importlib") + "    load('q-1')\n"},
            ["q-1.py"],
            [],
            [],
        ),
        (
            {"shop/__init__.py": "from .cart import f\n", "shop/cart.py": CODE}
            | {"test_a.py": uses("shop")},
            ["shop/cart.py", "shop/__init__.py"],
            [],
            [],
        ),
    ],
)
def test_who_writes_and_who_sees_each_file(tmp_path, files, written, given, hidden):
    _, found = recognised(tmp_path, files)
    assert (found.programs, found.support) == (written, given)
    assert found.suites["tests"]["files"] == hidden


def test_a_solution_beside_its_stub(tmp_path):
    files = {"hw.py": "# ours\n", "hw_solution.py": CODE, "test_a.py": uses("hw")}
    folder, found = recognised(tmp_path, files)
    assert (folder.files["hw.py"], folder.stub) == (CODE.encode(), {"hw.py": b"# ours\n"})
    assert "hw_solution.py" not in folder.files and found.programs == ["hw.py"]


def test_a_named_solution_keeps_its_folder(tmp_path):
    files = {"code/hw.py": CODE, "test_a.py": uses("hw")}
    assert recognised(tmp_path, files, solution="code/hw.py")[1].programs == ["code/hw.py"]


def test_the_stub_of_a_package_keeps_its_names():
    text = "from .cart import Cart\n"
    assert language("python").suite_support.stub("shop/__init__.py", text, set()) == text


@pytest.mark.parametrize(
    ("files", "key", "value"),
    [
        ({"test_a.py": "from hw import f\nassert f(1)\n"}, "runner", "asserts"),
        (
            {"hw.py": '"""\n>>> 1\n1\n"""\ndoctest.testmod(optionflags=doctest.ELLIPSIS)\n'},
            "args",
            ["ELLIPSIS"],
        ),
        (
            {"test_a.py": uses("hw", "gradescope_utils")}
            | {"run.py": "JSONTestRunner(stream=f, visibility='after_published')\n"},
            "visibility",
            "after_published",
        ),
    ],
)
def test_the_courses_choices_are_kept(tmp_path, files, key, value):
    (suite,) = recognised(tmp_path, {"hw.py": CODE, **files})[1].suites.values()
    assert suite[key] == value


def test_java_classes_that_only_the_tests_use_are_not_handed_out(tmp_path):
    files = {
        "solution/A.java": "class A extends Base {}",
        "Base.java": "class Base {}",
        "RefA.java": "class RefA extends Base {}",
        "ATest.java": JUNIT % "new A(); new RefA();",
        "Heir.java": "public class Heir extends ATest {}",
        "Old.java": "public class Old extends junit.framework.TestCase {}",
    }
    _, found = recognised(tmp_path, files, "java")
    assert (found.support, found.suites["tests"]["files"]) == (["Base.java"], ["RefA.java"])
    assert sorted(found.suites["tests"]["tests"]) == ["ATest.java", "Heir.java", "Old.java"]


def test_tests_that_are_handed_out_stay_public_and_count_alike(tmp_path):
    test = "from hw import f\ndef test_f():\n    assert f(%d)\n"
    files = {"a/starter/hw.py": "", "a/starter/test_a.py": test % 1, "a/starter/README.md": "Ours"}
    files |= {"a/solution/hw.py": CODE, "a/one/test_b.py": test % 2, "a/two/test_b.py": test % 3}
    files |= {"class/ada/hw.py": "def f(x):\n    return x < 3\n"}
    support.grader("new", "x", "--from", "a", cwd=support.write(tmp_path, files))
    template = tmp_path / "student_template/x"
    assert sorted(each.name for each in template.iterdir()) == ["README.md", "hw.py", "test_a.py"]
    assert (template / "README.md").read_text() == "Ours"
    support.grader("grade", "class", "--jobs", 1, cwd=tmp_path)
    assert support.grades(tmp_path / "grades/x")["ada"]["score"] == "66.67"
