import signal
import subprocess
import threading

import support

RUBRIC = "labs:\n  lab: {points: 1, languages: {python: lab.py}, split: {style: 0}}\n"


def test_watch_outlives_half_saved_files_and_a_bad_rubric(tmp_path):
    files = {"rubric.yaml": RUBRIC, "work/lab.py": "print(1)\n"}
    support.write(tmp_path, files | {"student_template/lab/cases.yaml": "- output: 2\n"})
    command = [*support.COMMAND, "check", "--watch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=tmp_path / "work", **pipes) as process:
        backstop = threading.Timer(200, process.kill)
        backstop.start()

        def after_saving(name, text):
            support.write(tmp_path, {name: text} if name else {})
            said = ""
            while "Watching" not in (line := process.stdout.readline()) and line:
                said += line
            return said

        try:
            assert "1 of 2" in after_saving(None, None)
            assert "0 of 2" in after_saving("work/lab.py", "print(")
            assert "rubric.yaml:" in after_saving("rubric.yaml", "labs: [")
            assert "0 of 2" in after_saving("rubric.yaml", RUBRIC)
            assert "2 of 2" in after_saving("work/lab.py", "print(2)\n")
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        finally:
            backstop.cancel()
            process.kill()
