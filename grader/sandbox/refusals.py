"""Telling the refusals that could cost a program points from those that can't.

Runtimes look at many files by themselves and do without them. If those counted, all failing work
would go to review. Nothing here decides whether a call is allowed.
"""

from __future__ import annotations

import contextlib
import os
import re
import struct

from grader.sandbox.access import Access
from grader.sandbox.job import REACH_OUTSIDE, USE_LOCALE, USE_NETWORK, USERS_LOCALE, Spec
from grader.sandbox.listener import Request

_OWN_STREAMS = re.compile(r"/dev/(?:null|tty|stdin|stdout|stderr|fd/\d+)|/proc/.*")
# What the C library, Python and its usual packages, and the JVM try for themselves.
_PROBED = re.compile(
    r"""/sys/.* | /proc/(?:sys|net|self|thread-self)(?:/.*)? | /proc/(?:stat|filesystems|mounts)
    | /dev/(?:null|tty|stdin|stdout|stderr|fd(?:/\d+)?)
    | /etc/(?:ld\.so\..*|nsswitch\.conf|host\.conf|gai\.conf|locale\.alias|timezone|inputrc)
    | /etc/(?:ssl|pki|crypto-policies|fonts|terminfo|python[^/]*|ipython|jupyter)(?:/.*)?
    | /usr/(?:local/)?share/(?:locale|locale-langpack|fonts|terminfo)(?:/.*)?
    | .*/(?:site|dist)-packages(?:/.*)? | .*/(?:ssl|terminfo)/.* | .*\.so(?:\.[\d.]+)?""",
    re.VERBOSE,
)
# Shells, `make` and other programs that a suite starts look at far more.
_SYSTEM_FOLDER = re.compile(r"/(?:dev|etc|lib\w*|proc|run|sys|var|usr(?!/share/dict))(?:/.*)?")
# The C library reads the first, and then these to name a file's owner, as `tarfile` has it do.
NAME_SERVICES, USER_LISTS = "/etc/nsswitch.conf", ("/etc/passwd", "/etc/group")
_NAME_LOOKUP = ("/etc/hosts", "/etc/resolv.conf")
_LOCALE_FILE = re.compile(r".*/lib/locale/([^/]+)/(LC_\w+)")
_GRADER = os.path.dirname(os.path.dirname(os.path.realpath(__file__))) + os.sep
_SCREEN_COMMAND = re.compile(rb"(?i)\s*(?:\0|(?:cls|clear|pause|color|title|chcp|mode|stty)\b)")


def of_write(path: str) -> str:
    """Give the refusal to note for a change outside the scratch folder, if there is one."""
    # In a folder that does not exist, it fails without our doing.
    if _OWN_STREAMS.fullmatch(path) or not os.path.isdir(os.path.dirname(path)):
        return ""
    return REACH_OUTSIDE


def of_read(path: str, access: Access, scratch: str, spec: Spec) -> str:
    """Give the refusal to note for a read outside the scratch folder, if there is one."""
    if locale := _LOCALE_FILE.fullmatch(path):
        return _of_locale(path, name=locale[1], category=locale[2])
    if access.allows(path) or not os.path.exists(path) or _PROBED.fullmatch(path):
        return ""
    real = os.path.realpath(path)
    if access.allows(real) or real.startswith(_GRADER):  # tracebacks quote our own files
        return ""
    if spec.executes and _SYSTEM_FOLDER.fullmatch(path):
        return ""
    # Test runners and importers list the folders above their own.
    above = f"{real.rstrip('/')}/"
    if any(each.startswith(above) for each in (scratch, *access.paths)):
        return ""
    return USE_NETWORK if path in _NAME_LOOKUP else REACH_OUTSIDE


def _of_locale(path: str, name: str, category: str) -> str:
    if name.startswith("C."):
        return USERS_LOCALE if category in ("LC_NUMERIC", "LC_MONETARY") else ""
    # The C library tries `en_US.UTF-8` in ever shorter forms, and gives up after `en`.
    is_last_try = name != "C" and not re.search(r"[_.@]", name)
    return USE_LOCALE if is_last_try and not os.path.exists(path) else ""


def sets_up_screen(request: Request) -> bool:
    """Say whether an `execve` is one like `system("cls")`, which no result depends on."""
    with contextlib.suppress(OSError, struct.error):
        for address in struct.unpack("4P", request.read(request.arguments[1], 32))[2:]:
            if _SCREEN_COMMAND.match(request.read(address, 40)):  # after `sh -c`, or `sh -c --`
                return True
    return False
