"""What a program prints in the sandbox is held to what it prints in a plain run."""

import os
import subprocess
import sys

import pytest
import support

TYPED = "3 4\nfive six\n7\n"
SHOW = f"def test_show(student):\n  assert student.run({TYPED!r}).stdout == 'never'"
PYTHON = {
    "input": "print(input('a? '), input())",
    "stdin": "import sys; print(sys.stdin.readline(), [*sys.stdin], sys.stdin.isatty())",
    "buffer": "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())",
    "descriptor": "print(open(0).read())",
    "device": "print(open('/dev/stdin').read(), file=open('/dev/stdout', 'w'), flush=True)",
    "os.read": "import os, io; print(io.BytesIO(os.read(0, 99)).readline())",
    "fileinput": "import fileinput; print([line for line in fileinput.input()])",
    "getpass": "import getpass; print(getpass.getpass())",
    "select": "import select, sys; select.select([sys.stdin], [], []); print(input())",
    "reconfigure": "import sys; sys.stdout.reconfigure(encoding='utf-8'); "
    "sys.stdin.reconfigure(encoding='utf-8'); print('♥', input(), sys.stdout.encoding)",
    "rewrap": "import sys, io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(input())",
    "cmd": "import cmd\nclass C(cmd.Cmd):\n  def do_EOF(s, _): return True\nC().cmdloop()",
    "sqlite": "import sqlite3\nfor mode in ('delete', 'wal'):\n  db = sqlite3.connect(mode)\n"
    "  db.executescript(f'pragma journal_mode={mode}; create table t(x); insert into t values(1)')"
    "\n  print(sqlite3.connect(mode).execute('select * from t').fetchall())",
    "shelve": "import shelve, pickle\nwith shelve.open('s') as s: s['a'] = [1]\n"
    "class P: pass\nprint(shelve.open('s')['a'], type(pickle.loads(pickle.dumps(P()))))",
    "files": "import shutil, pathlib, glob, os, filecmp\nos.makedirs('a/b')\n"
    "pathlib.Path('a/b/x').write_text('x'); pathlib.Path('a/y').touch()\n"
    "shutil.copy2('a/b/x', 'z'); shutil.copytree('a', 'c'); shutil.move('c/b', 'd')\n"
    "shutil.rmtree('a'); print(sorted(glob.glob('*/*')), filecmp.cmp('z', 'd/x'))",
    "tempfile": "import tempfile as t\nwith t.TemporaryDirectory(), t.NamedTemporaryFile(), "
    "t.TemporaryFile() as f: print(f.write(b'x'))",
    "locks": "import fcntl, mmap\nf = open('l', 'w+b', 0); fcntl.flock(f, 2); fcntl.lockf(f, 2)\n"
    "f.write(b'abc'); print(mmap.mmap(f.fileno(), 0)[:2])",
    "archives": "import zipfile, gzip, tarfile\nopen('x', 'w').write('x')\n"
    "with zipfile.ZipFile('z', 'w', 8) as z: z.write('x')\nzipfile.ZipFile('z').extractall('o')\n"
    "with tarfile.open('t', 'w:gz') as t: t.add('o')\ntarfile.open('t').extractall('p')\n"
    "print(open('p/o/x').read(), gzip.decompress(gzip.compress(b'a')))",
    "formats": "import csv, json, configparser, xml.etree.ElementTree as e, sys, html.parser\n"
    "csv.writer(sys.stdout).writerow([json.dumps({'a': 1}), e.fromstring('<a/>').tag])\n"
    "print('é'.encode('cp1252'), 'é'.encode('utf-16'), 'a'.encode('idna'), '\\N{BULLET}')",
    "numbers": "import decimal, fractions, statistics, cmath, heapq, bisect, array, hashlib\n"
    "print(decimal.Decimal(1) / 3, statistics.stdev([1, 2]), hashlib.sha256().hexdigest())",
    "dates": "import datetime as d, calendar, zoneinfo, time, locale\ntime.sleep(0.01)\n"
    "locale.setlocale(locale.LC_ALL, '')\n"
    "print(d.datetime.strptime('2020', '%Y'), calendar.month(2020, 2), d.date.today().year)",
    "seeded": "import random; random.seed(42); print(random.random(), random.Random(7).random())",
    "classes": "from dataclasses import *; import enum, abc, collections.abc as c\n"
    "@dataclass(frozen=True)\nclass P: x: int\n@dataclass\nclass Q: x: int\n"
    "class A: pass\nclass S(A, str): pass\nclass L: __slots__ = ()\nE = enum.Enum('E', 'a b')\n"
    "a, l = A(), L()\nprint(len({P(1), P(1), S('a'), 'a', a, a, A(), l, l, E.a}), Q.__hash__)",
    "threads": "import concurrent.futures as f, asyncio, queue\n"
    "print([*f.ThreadPoolExecutor(4).map(abs, [-1, -2])], asyncio.run(asyncio.sleep(0, 5)))",
    "big stack": "import threading as t, sys; sys.setrecursionlimit(10**5); t.stack_size(2**25)\n"
    "f = lambda n: n and 1 + f(n - 1)\nt.Thread(target=lambda: print(f(5000))).start()",
    "processes": "import multiprocessing as m\na, b = m.Pipe()\n"
    "p = m.Process(target=b.send, args=(1,)); p.start(); print(a.recv()); p.join()",
    "recursion": "f = lambda n: n and 1 + f(n - 1)\nprint(f(995))",
    "doctest": "import doctest\ndef f():\n  '''\n  >>> 1\n  1\n  '''\nprint(doctest.testmod())",
    "unittest": "import unittest, unittest.mock\nclass T(unittest.TestCase):\n"
    "  def test(self): print('ran')\nunittest.main()",
    "tools": "import argparse, logging, sys, inspect, traceback, timeit, pprint, textwrap\n"
    "argparse.ArgumentParser().parse_args(); logging.basicConfig(stream=sys.stdout)\n"
    "def f(): pass\nlogging.error(inspect.getsource(f)); timeit.timeit(number=1)",
    "system": "import platform, os, shutil, uuid, secrets, signal, getpass, mimetypes\n"
    "signal.alarm(0); uuid.uuid4(); os.path.expanduser('~')\n"
    "print(platform.system(), os.name, shutil.get_terminal_size(), mimetypes.guess_type('a.txt'))",
    "module": "import sys, os; print(__name__, __doc__, __spec__, os.path.basename(sys.argv[0]))\n"
    "print(callable(help), open(__file__).read(6), __builtins__.len('a')); quit()",
}
C = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <math.h>
#include <locale.h>
#include <unistd.h>
#include <dirent.h>
#include <sys/wait.h>
int main(void) {
  char word[20], *line = NULL; size_t size = 0; int a, b;
  setlocale(LC_ALL, "");
  scanf("%d %d ", &a, &b); ungetc(getchar(), stdin); fgets(word, 5, stdin);
  getline(&line, &size, stdin); fread(word, 1, 1, stdin);
  srand(42); printf("%d %s %s %d %g\\n", a + b, word, line, rand(), sqrt(a));
  FILE *t = tmpfile(), *f = fopen("x", "w+"); fputs("12", f); fclose(f); rename("x", "y");
  freopen("y", "r", stdin); scanf("%d", &a);
  printf("%d %d %d %d\\n", a, remove("y"), opendir(".") != NULL, t != NULL); fflush(stdout);
  if (fork() == 0) _exit(3);
  wait(&a); printf("%d\\n", WEXITSTATUS(a));
}
"""
CPP = """
#include <iostream>
#include <fstream>
#include <thread>
#include <cstdio>
int main() {
  std::ios::sync_with_stdio(false);
  int a, b; std::string line;
  std::cin >> a >> b; std::cin.ignore(); getline(std::cin, line);
  std::thread([&] { std::ofstream("x") << a * b; }).join();
  std::cout << line << std::ifstream("x").rdbuf() << std::cin.rdbuf();
}
"""
JAVA = """
import java.io.*; import java.nio.file.*; import java.util.*; import java.time.*;
public class Lab { public static void main(String[] x) throws Exception { %s } }
"""
JAVA_BODIES = {
    "library": """
        Scanner in = new Scanner(System.in); int a = in.nextInt(); in.nextLine();
        Files.writeString(Path.of("x"), in.nextLine()); Files.copy(Path.of("x"), Path.of("y"));
        File.createTempFile("abc", "d").delete();
        try (var f = new RandomAccessFile("x", "rw")) { f.getChannel().lock(); }
        var pool = java.util.concurrent.Executors.newFixedThreadPool(2);
        System.out.printf("%.2f %s %s %s %d %s%n", a / 2.0, Files.readAllLines(Path.of("y")),
            LocalDate.of(2020, 1, 1).atStartOfDay(ZoneId.of("Asia/Tokyo")), in.hasNextInt(),
            new Random(4).nextInt(), pool.submit(() -> "Math.random()").get());
        System.out.println(java.text.NumberFormat.getCurrencyInstance(Locale.US).format(5));
        pool.shutdown();""",
    "reader": "new BufferedReader(new InputStreamReader(System.in)).lines()"
    ".forEach(System.out::println);",
    "tokenizer": "var t = new StreamTokenizer(new InputStreamReader(System.in));"
    "while (t.nextToken() != -1) System.out.println(t.nval);",
    "block": "byte[] b = new byte[99]; System.out.println(System.in.read(b));",
    "all": "System.out.print(new String(System.in.readAllBytes()));",
}
READ = "print(open({!r}).read())"
JAVA_READ = "System.out.println(new Scanner({}).next());"
# The files, the folder that the editor starts in, and its command.
PROJECTS = {
    "IDLE, own module": (
        {"lab.py": "import random; print(random.N)", "random.py": "N = 1"},
        ".",
        "python lab.py",
    ),
    "VS Code, data at the top": (
        {"p/src/lab.py": READ.format("data/a.txt"), "p/data/a.txt": "A"},
        "p",
        "python src/lab.py",
    ),
    "VS Code, data in src": (
        {"src/lab.py": READ.format("src/a.txt"), "src/a.txt": "A"},
        ".",
        "python src/lab.py",
    ),
    "PyCharm, data one up": (
        {"src/lab.py": READ.format("../data/a.txt"), "data/a.txt": "A"},
        "src",
        "python lab.py",
    ),
    "PyCharm, packages of the project": (
        {
            "src/lab.py": "from src.a import A\nfrom util import b\nimport pathlib\n"
            "print(A, b.B, (pathlib.Path(__file__).resolve().parents[1] / 'c.txt').read_text())",
            "src/a.py": "A = 1",
            "util/b.py": "B = 2",
            "c.txt": "C",
        },
        "src",
        "PYTHONPATH=.. python lab.py",
    ),
    "C, headers apart": (
        {
            "src/lab.c": '#include "../include/a.h"\n#include "b.h"\nint main() { a(B); }',
            "src/a.c": '#include <stdio.h>\n#include "a.h"\nvoid a(int b) { printf("%d", b); }',
            "include/a.h": "void a(int);",
            "include/b.h": "#define B 2",
        },
        ".",
        "gcc -Iinclude src/*.c && ./a.out",
    ),
    "Eclipse, two packages": (
        {
            "P/src/app/Lab.java": "package app;"
            + JAVA % JAVA_READ.format("new File(model.M.NAME)"),
            "P/src/model/M.java": 'package model; public class M { public static String NAME = "src/a.txt"; }',  # noqa: E501
            "P/src/a.txt": "A",
        },
        "P",
        "javac -d bin src/*/*.java && java -cp bin app.Lab",
    ),
    "IntelliJ, resources": (
        {
            "src/main/java/org/x/Lab.java": "package org.x;"
            + JAVA % JAVA_READ.format('Lab.class.getResourceAsStream("/a.txt")'),
            "src/main/resources/a.txt": "A",
        },
        ".",
        "java -cp src/main/resources src/main/java/org/x/Lab.java",
    ),
}
PROJECTS |= {name: ({"lab.py": code}, ".", "python lab.py") for name, code in PYTHON.items()}
PROJECTS |= {
    f"Java, {name}": ({"Lab.java": JAVA % body}, ".", "java -XX:TieredStopAtLevel=1 Lab.java")
    for name, body in JAVA_BODIES.items()
}
PROJECTS["C"] = ({"lab.c": C}, ".", "gcc -w lab.c -lm && ./a.out")
PROJECTS["C++"] = ({"lab.cpp": CPP}, ".", "g++ lab.cpp && ./a.out")


@pytest.mark.skipif(sys.platform != "linux", reason="the plain runs use a shell")
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.core if n in PYTHON else ()) for n in PROJECTS]
)
def test_it_prints_what_it_prints_at_home(name, tmp_path, make_lab, grade):
    files, start, command = PROJECTS[name]
    language = next(iter(files)).rpartition(".")[2].replace("py", "python")
    lab = make_lab(language, SHOW, limits={"cpu_seconds": 3, "memory_mb": 256})
    plain = subprocess.run(
        command.replace("python ", f"{sys.executable} "),
        shell=True,
        cwd=support.write(tmp_path, files) / start,
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"},
        input=TYPED,
        capture_output=True,
        text=True,
        timeout=60,
        start_new_session=True,
    )
    assert (plain.returncode, bool(plain.stdout)) == (0, True), plain.stderr
    (failure,) = grade(lab, files).values()
    assert failure.actual == plain.stdout, failure
