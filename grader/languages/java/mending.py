"""This suggests edits for slips in Java: javac's complaints, and missing imports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from grader.core.model import Source
from grader.core.text import decode
from grader.languages.base import Work
from grader.languages.braces.mending import BraceMender, with_line_on_top
from grader.languages.compiled.build_cache import build_cache
from grader.languages.java import suites, toolchain
from grader.languages.java.description import SYNTAX
from grader.languages.java.jdk import Javac, current_jdk
from grader.languages.slips import spelling
from grader.languages.slips.base import NAMING, PARSING, READING, Complaint, Edit, Examined
from grader.languages.slips.text import Text

_KEYWORDS = """abstract boolean break byte case catch char class continue default do double else
    enum extends false final finally float for if implements import instanceof int interface long
    new null package private protected public return short static super switch this throw throws
    true try void while"""
_PACKAGES = {
    "java.util": """Scanner Arrays Collections Collection List ArrayList LinkedList Map HashMap
        TreeMap LinkedHashMap Set HashSet TreeSet LinkedHashSet Queue Deque ArrayDeque Stack Vector
        PriorityQueue Iterator ListIterator Comparator Random Objects Optional StringTokenizer
        StringJoiner Locale Date Calendar GregorianCalendar UUID BitSet Hashtable Properties
        InputMismatchException NoSuchElementException EmptyStackException""",
    "java.io": """File FileReader FileWriter BufferedReader BufferedWriter InputStreamReader Reader
        OutputStreamWriter PrintWriter PrintStream InputStream OutputStream FileInputStream Writer
        FileOutputStream BufferedInputStream BufferedOutputStream DataInputStream DataOutputStream
        ObjectInputStream ObjectOutputStream StreamTokenizer Serializable IOException
        FileNotFoundException""",
    "java.math": "BigInteger BigDecimal RoundingMode MathContext",
    "java.text": "DecimalFormat NumberFormat DateFormat SimpleDateFormat ParseException",
    "java.time": "LocalDate LocalTime LocalDateTime Duration Period Instant DayOfWeek Month",
    "java.time.format": "DateTimeFormatter",
    "java.nio.file": "Files Path Paths",
    "java.util.function": "Function BiFunction Predicate Consumer Supplier",
    "java.util.regex": "Pattern Matcher",
    "java.util.stream": "Stream IntStream Collectors",
    "java.util.concurrent": "TimeUnit ThreadLocalRandom Executors ExecutorService",
    "java.sql": "SQLException Connection DriverManager ResultSet Statement PreparedStatement",
    "java.net": "Socket ServerSocket URL URI InetAddress",
    "java.awt": "Color Font Graphics Graphics2D Point Dimension FlowLayout BorderLayout GridLayout",
    "java.awt.event": "ActionEvent ActionListener",
    "javax.swing": "JOptionPane JFrame JPanel JLabel JButton JTextField",
}
_IMPORTS = {name: f"{home}.{name}" for home, names in _PACKAGES.items() for name in names.split()}
_WITHOUT_IMPORT = """String System Math Integer Double Long Float Boolean Character Object Override
    StringBuilder StringBuffer Exception RuntimeException IllegalArgumentException Comparable Thread
    NumberFormatException ArithmeticException InterruptedException Runnable java util main args
    out err in print println printf format length size isEmpty charAt substring indexOf equals
    equalsIgnoreCase compareTo contains containsKey startsWith endsWith split trim replace append
    toUpperCase toLowerCase toCharArray toString valueOf parseInt parseDouble parseLong hashCode
    next nextInt nextLine nextDouble nextLong nextFloat nextBoolean hasNext hasNextInt hasNextLine
    close readLine write flush add addAll get set put remove clear keySet values entrySet getKey
    getValue sort fill asList copyOf stream forEach push pop peek poll offer reverse abs max min pow
    sqrt round floor ceil random getMessage printStackTrace isDigit isLetter MAX_VALUE MIN_VALUE"""
_UNKNOWN = re.compile(
    r"symbol: +\w+ (\w+)|package (?:\w+\.)*(\w+) does not exist|abstract method (\w+)\("
)
_OF_PARSING = re.compile(r"expected|illegal start|not a statement|while parsing|without|orphaned")


class JavaMender(BraceMender):
    most_tries = 14
    syntax = SYNTAX
    keywords = frozenset(_KEYWORDS.split())
    library = frozenset({*_IMPORTS, *_WITHOUT_IMPORT.split()})

    def examine(self, work: Work) -> Examined:
        others = [Source(n, decode(data)) for n, data in work.data.items() if n.endswith(".java")]
        sources = [*work.sources, *toolchain.needed(work.sources, others)]
        if self.lab.settings.suites:
            javac = suites.compiler_for_students(self.lab, self.runner)
        else:
            javac = Javac.of(build_cache(self.runner), current_jdk(), self.lab)
        compiled = javac.compile(sources)
        for (index, line, message), offset in zip(compiled.errors, compiled.offsets, strict=True):
            if 0 <= index < len(work.sources):
                return Examined(_complaint(sources[index], line, offset, message))
        return Examined()

    def additions(self, work: Work, text: Text, complaint: Complaint) -> Iterable[Edit]:
        if complaint.name in _IMPORTS:
            yield with_line_on_top(
                text, _import_of(text, complaint.name), r"\s*(?:import|package)\b"
            )
        if "invalid method declaration" not in complaint.message:
            return
        # A constructor is misspelt, or its class is.
        index = text.index_at(complaint.offset)
        classes = (text.spelt(n + 1) for n in range(index) if text.spelt(n) == "class")
        for name, cost in spelling.near_names(text.spelt(index), classes):
            if text.words[name] == 1 and name != PurePosixPath(text.name).stem:
                yield from spelling.renamed(text, name, text.spelt(index), cost)
            else:
                yield text.change(index, name, cost)


def _import_of(text: Text, name: str) -> str:
    """Import a class, or its whole package if the file lacks others of that too."""
    package = _IMPORTS[name].rpartition(".")[0]
    used = [each for each in _PACKAGES[package].split() if each in text.words]
    lacking = [each for each in used if _IMPORTS[each] not in text.text]
    return f"import {package}.*;" if len(lacking) > 1 else f"import {_IMPORTS[name]};"


def _complaint(source: Source, line: int, offset: int, message: str) -> Complaint:
    unknown = _UNKNOWN.search(message)
    name = next(filter(None, unknown.groups()), "") if unknown else ""
    stage = PARSING if _OF_PARSING.search(message.partition("\n")[0]) else NAMING
    if re.match("unclosed|illegal character", message):
        stage = READING
    before = source.text.encode("utf-16-le", "replace")[: 2 * max(0, offset)]  # as Java counts
    offset = len(before.decode("utf-16-le", "ignore"))
    return Complaint(stage, source.name, max(1, line), offset, message, name)
