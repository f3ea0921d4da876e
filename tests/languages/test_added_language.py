"""A language from one folder outside the package, registered by one line."""

import support

LANGUAGE = {
    "shout-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: shout\nVersion: 1\n",
    "shout-1.dist-info/entry_points.txt": "[grader.languages]\nshell = shell_language\n",
    "shell_language/__init__.py": "",
    "shell_language/description.py": """
        from grader.languages.description import Language

        LANGUAGE = Language(
            "shell", "Shell", __package__, (".sh",), ("double.sh", "read n; echo $((2 * n))")
        )
    """,
    "shell_language/toolchain.py": """
        from grader.languages.base import Program, Toolchain
        from grader.languages.exit_reasons import abnormal_end
        from grader.sandbox.job import Spec


        class Script(Program):
            def __init__(self, work, lab, runner):
                self.main, self.lab, self.runner = work.main, lab, runner

            def start(self, args, files, meter, *, sanitize, dialogue):
                files = {**files, self.main.name: self.main.text.encode()}
                argv = ("/bin/sh", self.main.name, *args)
                limits = self.lab.settings.limits
                return self.runner.start(Spec(limits, argv=argv, files=files, readable=argv[:1]))

            def explain(self, job, meter):
                return abnormal_end(job, meter)

            def connect(self, *args, **named):
                raise NotImplementedError

            def close(self):
                pass


        class Shell(Toolchain):
            def version(self):
                return "sh"

            def build(self, work, lab, runner):
                return Script(work, lab, runner)


        TOOLCHAIN = Shell()
    """,
}
KIT = {
    "rubric.yaml": """
        split: {style: 0}
        criteria: {works: {}}
        labs:
          double: {languages: {shell: double.sh}, points: 10}
    """,
    "reference/double/double.sh": "read n; echo $((2 * n))\n",
    "reference/double/cases.yaml": "- {input: 2, output: 4}\n- {input: 21}\n",
    "student_template/double/double.sh": "read n\n",
    "class/right/double.sh": "read n; echo $((n + n))\n",
    "class/squares/Double.sh": "read n; echo $((n * n))\n",
    "class/idle/double.sh": "read  n\n\n",
}


def test_a_class_is_graded_in_a_language_from_outside(tmp_path):
    env = {"PYTHONPATH": str(support.write(tmp_path / "site", LANGUAGE))}
    kit = support.write(tmp_path / "kit", KIT)
    support.grader("grade", "class", "--jobs", 2, cwd=kit, env=env)
    rows = support.grades(kit / "grades/double")
    assert {name: (row["status"], row["score"]) for name, row in rows.items()} == {
        "right": ("graded", "10"),
        "squares": ("graded", "5"),
        "idle": ("not-attempted", "0"),
    }
    unregistered = support.grader("grade", "class", cwd=kit, expect=2)
    assert "`shell` is not allowed here" in unregistered.stderr
