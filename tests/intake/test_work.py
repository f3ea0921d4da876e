"""One student's files: clutter, archives, links and limits."""

import gzip
import os
import stat
import tarfile
import zipfile

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from intake.downloads import MAIN, save, tarred, zipped

from grader.course.intake import work
from grader.course.intake.work import read_upload, read_work

CODE = b"print('hello')\n"


def test_clutter_is_left_out(tmp_path):
    clutter = [
        *("__MACOSX/a.py", "._a.py", ".DS_Store", ".git/config", "__pycache__/a.pyc", "a.py~"),
        *(".idea/x.xml", ".stubs/a.py", "build/a.py", "cmake-build-debug/x.c", "Thumbs.db"),
        *("myenv/pyvenv.cfg", "myenv/lib/x.py", "myenv/bin/activate_this.py"),
    ]
    support.write(tmp_path, dict.fromkeys(["a.py", "data/in.txt", *clutter], CODE))
    found = read_work(tmp_path)
    assert (list(found.files), found.notes, found.problem) == (["a.py", "data/in.txt"], (), "")


def test_code_is_found_in_a_build_folder_or_among_a_venv():
    assert list(read_upload({"bin/a.py": CODE}).files) == ["bin/a.py"]
    assert list(read_upload({"a.py": CODE, "pyvenv.cfg": b"", "lib/b.py": b""}).files) == ["a.py"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.zip", zipped({MAIN: CODE})),
        ("W.ZIP", zipped({MAIN: CODE}, zipfile.ZIP_STORED)),
        ("w.tar", tarred({MAIN: CODE}, "w")),
        ("w.tar.gz", tarred({f"./{MAIN}": CODE})),
        ("w.tar.bz2", tarred({MAIN: CODE}, "w:bz2")),
        ("w.txz", tarred({MAIN: CODE}, "w:xz")),
        ("really_a_tar.zip", tarred({MAIN: CODE})),
        ("really_a_zip.rar", zipped({MAIN: CODE})),
        (f"{MAIN}.gz", gzip.compress(CODE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_archives_are_opened(tmp_path, name, content):
    for found in (read_work(save(tmp_path, name, content)), read_upload({name: content})):
        assert (found.files, found.problem) == ({MAIN: CODE}, "")


def test_two_archives_are_not_mixed():
    found = read_upload({"v1.zip": zipped({"a.py": b"1"}), "v2.zip": zipped({"a.py": b"2"})})
    assert found.files == {"v1.zip/a.py": b"1", "v2.zip/a.py": b"2"}


def locked():
    content = bytearray(zipped({MAIN: CODE}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("w.zip", zipped({MAIN: CODE})[:-30], "damaged"),
        ("w.zip", b"", "damaged"),
        ("w.zip", zipped({MAIN: CODE}, zipfile.ZIP_STORED).replace(b"hello", b"jello"), "damaged"),
        ("w.tgz", tarred({MAIN: CODE})[:-6], "damaged"),
        ("w.tar", tarred({"a.py": CODE, "b.py": CODE}, "w")[:1100], "damaged"),
        ("w.tar", tarred({"a.py": CODE, "b.py": CODE}, "w")[:1024], "damaged"),
        ("w.rar", b"Rar!\x1a\x07\0", "RAR"),
        ("w.7z", b"7z\xbc\xaf\x27\x1c", "7-Zip"),
        ("w.zip", locked(), "password"),
        ("w.zip", zipped({MAIN: CODE}, zipfile.ZIP_BZIP2), "Deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_a_problem_with_its_cause(name, content, cause):
    assert cause in read_upload({name: content}).problem


def test_names_can_not_lead_outside():
    names = ["../../a.py", "/etc/b.py", "C:\\Users\\c.py", "d\x1b[2J.py", "e" * 300 + ".py"]
    found = read_upload({"w.zip": zipped(dict.fromkeys(names, CODE))})
    assert list(found.files)[:3] == ["Users/c.py", "a.py", "d_[2J.py"]
    assert len(found.files) == 5
    assert max(map(len, found.files)) <= 200


def test_utf8_names_without_the_flag_are_read():
    content = zipped({"Zoxx.py": CODE}).replace(b"Zoxx", "Zoë".encode())
    assert list(read_upload({"w.zip": content}).files) == ["Zoë.py"]


def test_one_name_twice_keeps_both_and_asks_for_review():
    found = read_upload({"a.py": b"1", "./a.py": b"2"})
    assert sorted(found.files.values()) == [b"1", b"2"]
    assert "twice" in found.problem


def test_links_and_pipes_are_never_opened(tmp_path):
    secret = support.write(tmp_path / "secret", {"a.py": b"the answers"})
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "a.py").symlink_to(secret / "a.py")
    (folder / "more").symlink_to(secret)
    os.mkfifo(folder / "pipe.py")
    found = read_work(folder)
    assert not found.files
    assert "`a.py` is a link" in found.problem
    assert "`pipe.py` is a device or a pipe" in found.problem
    found = read_work(support.write(folder, {"real.py": CODE}))
    assert (list(found.files), len(found.notes), found.problem) == (["real.py"], 3, "")


def test_links_in_archives_are_not_followed():
    link = zipfile.ZipInfo("a.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    tar = tarred({"a.py": (tarfile.SYMTYPE, "../x"), "b.py": (tarfile.LNKTYPE, "../x")})
    for upload in ({"w.zip": zipped({link: b"../x"})}, {"w.tgz": tar}):
        found = read_upload(upload)
        assert not found.files
        assert "is a link" in found.problem


def test_bulk_beside_the_code_is_only_a_note():
    video = bytes(work.MAX_FILE_BYTES + 1)
    found = read_upload({"a.py": CODE, "demo.mp4": video})
    assert (list(found.files), found.problem) == (["a.py"], "")
    assert "`demo.mp4` is larger than 24 MB" in found.notes[0]
    assert "larger than 24 MB" in read_upload({"a.py": video, "b.py": CODE}).problem


def test_code_comes_first_when_there_are_too_many_files():
    files = {f"a/{number}.png": b"" for number in range(work.MAX_FILES + 50)}
    found = read_upload(files | {"z/z/z.py": CODE})
    assert (found.files["z/z/z.py"], len(found.files), found.problem) == (CODE, work.MAX_FILES, "")
    assert len(found.notes) == work.MAX_REMARKS + 1


def test_endless_folders():
    assert "deep" in read_upload({"d/" * 2000 + MAIN: CODE}).problem


def test_an_attempt_with_nothing_left_in_it_is_not_a_zero():
    assert "`w.zip`, but no file" in read_upload({"w.zip": zipped({})}).problem
    assert "`a.py~`, but no file" in read_upload({"a.py~": CODE}).problem
    assert not read_upload({".gitkeep": b"", ".DS_Store": b""}).problem


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_ignored_entries_do_not_count_against_the_limit(monkeypatch, pack):
    monkeypatch.setattr(work, "MAX_ENTRIES", 20)
    bulk = {f"{top}/{n}/x.js": b"" for top in ("lab/node_modules", "lab/build") for n in range(30)}
    found = read_upload({"w.zip": pack(bulk | {"lab/src/a.py": CODE})})
    assert (found.files, found.notes, found.problem) == ({"lab/src/a.py": CODE}, (), "")
    wanted = {f"lab/{n}/x.py": b"" for n in range(30)}
    assert "comes after 20 other files" in read_upload({"w.zip": pack(wanted)}).problem


def test_limits_on_archives(monkeypatch):
    monkeypatch.setattr(work, "MAX_ARCHIVE_ENTRIES", 20)
    monkeypatch.setattr(work, "MAX_UNPACKED_BYTES", 2**20)
    many = {f"{number}.py": b"" for number in range(21)}
    nested = zipped({MAIN: CODE})
    for _ in range(work.MAX_NESTING):
        nested = zipped({"inner.zip": nested})
    wide = zipped({f"{n}.zip": zipped({"x": bytes(2**19)}, zipfile.ZIP_STORED) for n in range(4)})
    for name, content, cause in [
        ("w.zip", zipped(many), "too many files"),
        ("w.tgz", tarred(many), "too many files"),
        ("w.tgz", tarred({MAIN: bytes(2**21)}), "too large"),
        ("w.tgz", tarred({"n" * 100_000: b""}), "too large"),
        ("w.py.gz", gzip.compress(bytes(2**21)), "too large"),
        ("w.zip", wide, "too large"),
        ("w.zip", nested, "inside 4 other archives"),
    ]:
        assert cause in read_upload({name: content}).problem


NAMES = st.lists(st.sampled_from([*"ab/\\.: \0é\udcff", "..", ".py"]), max_size=8).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(NAMES, st.binary(max_size=2), max_size=5))
def test_any_upload_can_be_laid_out_in_a_folder(files):
    paths = read_upload(files).files
    for path in paths:
        assert not {"", ".", ".."} & set(path.split("/"))
        assert path.isprintable()
        assert not any(other.startswith(f"{path}/") for other in paths)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([zipped({MAIN: CODE}), tarred({MAIN: CODE})]), st.data())
def test_a_garbled_archive_never_gives_other_code(content, data):
    at = data.draw(st.integers(0, len(content) - 1))
    garbled = content[:at] + data.draw(st.binary(min_size=1, max_size=4)) + content[at + 1 :]
    found = read_upload({"w.zip": garbled})
    assert found.problem or list(found.files.values()) == [CODE]
