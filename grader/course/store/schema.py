"""The gradebook's tables. To change them, append a migration; never edit a released one."""

APPLICATION_ID = int.from_bytes(b"GRDB", "big")

# The file's format version is the number of migrations applied to it.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE labs (
            id TEXT PRIMARY KEY,
            rubric TEXT NOT NULL,  -- JSON: its path from this folder, and in full
            sheet_name TEXT,       -- the roster that was last given
            sheet BLOB
        )""",
        """CREATE TABLE sources (
            lab TEXT NOT NULL,
            path TEXT NOT NULL,
            platform TEXT NOT NULL,
            notices TEXT NOT NULL,  -- JSON list
            sheet_name TEXT,        -- the roster that was last given with this source
            sheet BLOB,
            PRIMARY KEY (lab, path)
        )""",
        """CREATE TABLE students (
            lab TEXT NOT NULL,
            id TEXT NOT NULL,
            name TEXT NOT NULL,
            team TEXT NOT NULL,
            identity TEXT NOT NULL,  -- JSON: the platform's keys
            attempt INTEGER REFERENCES attempts,  -- the one that counts
            active INTEGER NOT NULL DEFAULT 1,
            PRIMARY KEY (lab, id)
        )""",
        "CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE works (
            digest TEXT PRIMARY KEY,
            files TEXT NOT NULL  -- JSON: from name to the digest of a blob
        )""",
        """CREATE TABLE attempts (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student TEXT NOT NULL,
            work TEXT NOT NULL,   -- the digest of a work; empty without files
            notes TEXT NOT NULL,  -- JSON list
            problem TEXT NOT NULL,
            submitted_at TEXT,
            late_flag INTEGER NOT NULL,
            origin TEXT NOT NULL,
            stored_at TEXT NOT NULL,
            run INTEGER REFERENCES runs  -- null until it is graded
        )""",
        "CREATE INDEX attempts_by_student ON attempts (lab, student)",
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            key TEXT NOT NULL,
            work TEXT NOT NULL,
            tests TEXT NOT NULL,  -- the lab's fingerprint
            reusable INTEGER NOT NULL,
            risky INTEGER NOT NULL,
            made_at TEXT NOT NULL,
            outcome BLOB NOT NULL  -- JSON, compressed with zlib
        )""",
        "CREATE INDEX runs_by_key ON runs (key, lab, reusable, risky)",
        """CREATE TABLE marks (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student TEXT NOT NULL,
            kind TEXT NOT NULL,
            points TEXT NOT NULL,  -- an exact fraction
            comment TEXT NOT NULL,
            target TEXT NOT NULL,
            passed INTEGER NOT NULL,
            file TEXT NOT NULL,
            line INTEGER NOT NULL,
            until TEXT,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL,
            work TEXT NOT NULL,    -- what the student had handed in at the time
            origin TEXT NOT NULL,  -- the file that it was imported from
            undone_at TEXT,
            undone_by TEXT
        )""",
        "CREATE INDEX marks_by_student ON marks (lab, student)",
        # What the output files were last drawn from. Only a cache: scores are worked out afresh.
        """CREATE TABLE published (
            lab TEXT NOT NULL,
            student TEXT NOT NULL,
            stamp TEXT NOT NULL,
            standing TEXT NOT NULL,  -- JSON: the score and what it rests on
            announced TEXT,          -- the standing that staff were last told of
            row BLOB NOT NULL,       -- compressed JSON: the student's part of the class page
            PRIMARY KEY (lab, student)
        )""",
    ),
    (  # the portal
        """CREATE TABLE links (
            role TEXT NOT NULL,
            id TEXT NOT NULL,
            name TEXT NOT NULL,
            secret TEXT NOT NULL,
            digest TEXT NOT NULL UNIQUE,
            active INTEGER NOT NULL DEFAULT 1,
            PRIMARY KEY (role, id)
        )""",
        "CREATE TABLE releases (lab TEXT PRIMARY KEY, author TEXT NOT NULL, made_at TEXT NOT NULL)",
        "CREATE TABLE portal (id INTEGER PRIMARY KEY CHECK (id = 1), address TEXT NOT NULL)",
    ),
    (  # score history, and staff who work together in the portal
        # The class page's rows have other keys; the next publishing writes them anew.
        "ALTER TABLE published RENAME COLUMN standing TO snapshot",
        "UPDATE published SET row = x'', stamp = ''",
        # From here on, the last snapshot that the score history has taken account of.
        "ALTER TABLE published RENAME COLUMN announced TO settled",
        "UPDATE published SET settled = coalesce(settled, snapshot)",
        """CREATE TABLE score_changes (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student TEXT NOT NULL,
            before TEXT NOT NULL,
            after TEXT NOT NULL,
            causes TEXT NOT NULL,  -- JSON list
            marks TEXT NOT NULL,
            made_at TEXT NOT NULL,
            announced INTEGER NOT NULL DEFAULT 0  -- a command has printed it
        )""",
        "CREATE INDEX score_changes_by_lab ON score_changes (lab, announced)",
        # A regrade's run that staff have yet to apply.
        "ALTER TABLE attempts ADD COLUMN preview_run INTEGER REFERENCES runs",
        # For marks that were given to a failure group at once: its id, and the first such mark.
        "ALTER TABLE marks ADD COLUMN failure_group TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE marks ADD COLUMN first_of_group INTEGER NOT NULL DEFAULT 0",
        """CREATE TABLE shared_comments (
            id INTEGER PRIMARY KEY, lab TEXT NOT NULL, text TEXT NOT NULL, points TEXT NOT NULL
        )""",
        """CREATE TABLE claims (
            lab TEXT NOT NULL,
            staff TEXT NOT NULL,
            student TEXT NOT NULL,
            until REAL NOT NULL,  -- Unix time
            PRIMARY KEY (lab, staff)
        )""",
        """CREATE TABLE hidden_names (
            lab TEXT PRIMARY KEY, salt TEXT NOT NULL, hidden INTEGER NOT NULL
        )""",
        """CREATE TABLE questions (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student TEXT NOT NULL,
            about TEXT NOT NULL,
            subject TEXT NOT NULL,
            text TEXT NOT NULL,
            asked_at TEXT NOT NULL,
            answer TEXT NOT NULL DEFAULT '',
            answered_by TEXT NOT NULL DEFAULT ''
        )""",
        """CREATE TABLE class_uploads (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            download TEXT NOT NULL,
            roster TEXT NOT NULL,
            whole_class INTEGER NOT NULL,
            author TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'reading',
            notices TEXT NOT NULL DEFAULT '[]'
        )""",
        # The last result of `grader similar`, as compressed JSON, and what staff made of its pairs.
        "CREATE TABLE comparisons (lab TEXT PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE pair_decisions (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            a TEXT NOT NULL,
            b TEXT NOT NULL,
            works TEXT NOT NULL,  -- what the two had handed in at the time
            verdict TEXT NOT NULL,
            note TEXT NOT NULL,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL
        )""",
    ),
)
