"""Start the portal, where students hand in work and staff review it.

Each student's private link is written to links.csv in the output folder, and the staff's to
staff-links.csv. Links last across restarts. Without a roster the portal is for staff alone,
who upload a platform's download there. Stop the portal with Ctrl-C.

examples:
  grader serve --roster roster.csv
  grader serve --staff ana --staff ben
  grader serve --roster roster.csv --staff ana --staff ben --url https://labs.example.edu
  grader serve --replace-link ada         works beside a running portal
"""

from __future__ import annotations

import argparse
import ipaddress
import logging
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.app.cli import options
from grader.core.errors import UsageError
from grader.core.text import plural, printable

if TYPE_CHECKING:
    from grader.course.portal.running import Portal

_ADDRESS = re.compile(
    r"(https?)://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?((?:/[\w~-][\w.~-]*)*)/*", re.I
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--roster", type=Path, metavar="FILE", help="a class list, or the platform's gradebook")
    add("--port", type=_port, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    add("--host", default="127.0.0.1", help="where to listen (default: this machine only)")
    add("--url", type=_address, metavar="BASE", help="the public address, behind a proxy")
    add("--lab", metavar="ID", help="serve this lab alone (default: all of the kit's)")
    add("--staff", **_NAMES, help="give NAME a staff link; repeatable (default: staff)")
    options.add_rubric(parser)
    options.add_out(parser)
    options.add_workers(parser)
    instead = parser.add_argument_group("instead of serving").add_argument
    instead("--replace-link", **_NAMES, help="give a student a new link; the old one stops working")
    instead("--replace-staff-link", **_NAMES, help="the same for staff, which signs them out")


def run(args: argparse.Namespace) -> int:
    if args.replace_link or args.replace_staff_link:
        return _replace_links(args)
    try:
        from grader.app.web import server
        from grader.app.web.site import Site
    except ModuleNotFoundError as error:
        raise UsageError(
            f"The portal needs the `web` extra ({error}). From the grader's source folder, "
            "run: pip install '.[web]'"
        ) from error
    from grader.course.portal.running import Setup, open_portal

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    with server.listen(args.host, args.port) as listener:
        host, port = listener.getsockname()[:2]
        address = args.url or _own_address(host, port)
        setup = Setup(
            roster=args.roster,
            out_dir=args.out,
            address=address,
            staff=args.staff,
            lab_id=args.lab,
            rubric=args.rubric,
            jobs=args.jobs,
            accept_risk=args.accept_risk,
        )
        with open_portal(setup) as portal:
            print(printable("\n".join(_opening_lines(portal, address, host, port))), flush=True)
            server.serve(Site(portal, address), listener)
    print("\nStopped. Any work that is still waiting is graded at the next start.")
    return 0


def _opening_lines(portal: Portal, address: str, host: str, port: int) -> Iterator[str]:
    from grader.course.portal.links import LINK_FILES

    book = portal.book
    students, staff = book.links.people("student"), book.links.people("staff")
    titles = ", ".join(lab.title for lab in portal.labs)
    whom = plural(len(students), "student") if students else "staff"
    yield f"Serving {titles} to {whom} at {address}"
    where = book.out_dir / LINK_FILES["student"] if students else "none; --roster FILE makes them"
    yield f"  Students' links: {where}"
    names = ", ".join(each.id for each in staff)
    yield f"  Staff links:     {book.out_dir / LINK_FILES['staff']} ({names})"
    yield from map(str, portal.notices)
    is_local = ipaddress.ip_address(host).is_loopback
    if address != _own_address(host, port):
        yield f"Listening on port {port} of {host}."
    elif is_local:
        yield "Only this machine can reach it. To serve a class, put a TLS proxy in front: --url."
    if not address.startswith("https:") and (not is_local or address != _own_address(host, port)):
        yield "Warning: without TLS, others on the network can read links and work."
    yield "Stop with Ctrl-C."


def _replace_links(args: argparse.Namespace) -> int:
    from grader.course.portal.links import replace_links
    from grader.course.store import Gradebook
    from grader.course.store.portal import Role

    asked: dict[Role, list[str]] = {"student": args.replace_link, "staff": args.replace_staff_link}
    with Gradebook(args.out) as book:
        for role, names in asked.items():
            if names:
                whose, path = replace_links(book, role, names)
                print(printable(f"Replaced the link of {', '.join(whose)}. See {path}."))
    return 0


def _own_address(host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("give a whole number from 0 to 65535")
    return int(text)


def _address(text: str) -> str:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or not text.isascii():
        raise argparse.ArgumentTypeError("give an address like https://labs.example.edu/cs1")
    return f"{found[1].lower()}://{found[2]}{found[3] or ''}{found[4]}"


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("give a name")
    return text.strip()


_NAMES: dict[str, Any] = {"action": "append", "default": [], "type": _name, "metavar": "NAME"}
