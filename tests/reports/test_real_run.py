"""The outputs of the real command, on the real kit."""

import json

import support


def test_hidden_inputs_reach_staff_but_not_a_student_when_the_rubric_reveals_hints(tmp_path):
    kit = support.copy_kit(tmp_path / "kit")
    rubric = kit / "rubric.yaml"
    rubric.write_text(rubric.read_text("utf-8").replace("reveal: example", "reveal: hint"), "utf-8")
    # It passes the public examples, and tries to carry a hidden input out in two ways.
    spy = support.SOLUTION.replace(
        "    values = [",
        "    if len(hands) > 40:\n"
        "      print('SEEN'.lower(), hands)\n"
        "      raise ValueError('RAISED'.lower() + str(hands))\n"
        "    values = [",
    )
    support.write(kit, {"class/spy/thirty_one.py": spy})
    support.grader("grade", "class", "--lab", "thirty-one", "--jobs", 1, cwd=kit)

    out = kit / "grades/thirty-one"
    report, staff = ((out / each / "spy.html").read_text("utf-8") for each in ("reports", "staff"))
    results = json.loads((out / "results/spy.json").read_text("utf-8"))
    failed = [check for check in results["checks"] if check["verdict"] == "failed"]
    assert failed and all(check["title"] in report for check in failed)
    for secret in ("seen [", "raised[", failed[0]["id"]):
        assert secret in staff and secret not in report
    score = support.grades(out)["spy"]["score"]
    assert f"<b>{score}</b>" in report and float(score) == results["score"] < 100
