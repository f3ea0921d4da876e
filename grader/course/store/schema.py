"""This module defines the gradebook's tables.

To change them, append a migration; never edit a released one.
"""

import sqlite3
from collections.abc import Callable

from grader.course.store.upgrade_to_4 import move_rows

# A step is SQL, or a function that only moves rows, and that a new file therefore skips.
Step = str | Callable[[sqlite3.Connection], None]
APPLICATION_ID = int.from_bytes(b"GRDB", "big")

# The file's format version is the number of migrations applied to it.
MIGRATIONS: tuple[tuple[Step, ...], ...] = (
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
    (  # one record for each student, teams that own their work and marks, and stored grades
        "ALTER TABLE students RENAME TO old_students",
        "ALTER TABLE marks RENAME TO old_marks",
        "ALTER TABLE questions RENAME TO old_questions",
        "ALTER TABLE score_changes RENAME TO old_score_changes",
        "ALTER TABLE pair_decisions RENAME TO old_pair_decisions",
        "DROP INDEX marks_by_student",
        "DROP INDEX score_changes_by_lab",
        "DROP TABLE claims",
        """CREATE TABLE students (
            key INTEGER PRIMARY KEY,
            id TEXT NOT NULL,  -- as term.csv has it
            name TEXT NOT NULL,
            state TEXT NOT NULL,
            doubt TEXT NOT NULL DEFAULT '',
            candidates TEXT NOT NULL DEFAULT '[]'  -- JSON: whom one who waits may be
        )""",
        """CREATE TABLE identifiers (
            student INTEGER NOT NULL REFERENCES students,
            kind TEXT NOT NULL,
            platform TEXT NOT NULL,
            value TEXT NOT NULL,
            UNIQUE (student, kind, platform, value)
        )""",
        """CREATE TABLE matches (
            stranger INTEGER PRIMARY KEY REFERENCES students,
            student INTEGER NOT NULL REFERENCES students,
            undoing TEXT NOT NULL  -- JSON: each cell that the match changed, as it was
        )""",
        "CREATE TABLE teams (key INTEGER PRIMARY KEY, lab TEXT NOT NULL, name TEXT NOT NULL)",
        """CREATE TABLE enrolments (
            lab TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            id TEXT NOT NULL,  -- as the lab's outputs have it
            name TEXT NOT NULL DEFAULT '',  -- as the lab's class list spells it, if it has one
            team INTEGER REFERENCES teams,
            extension TEXT NOT NULL DEFAULT '',  -- their own deadline, as the platform wrote it
            statement TEXT NOT NULL DEFAULT '',  -- JSON: what the platform says of their hand-in
            chosen INTEGER REFERENCES hand_ins,
            fallback INTEGER REFERENCES hand_ins,  -- counts while `chosen` bears more penalty
            looked_over TEXT NOT NULL DEFAULT '',  -- work of theirs that needs no mark
            active INTEGER NOT NULL DEFAULT 1,
            UNIQUE (lab, student)
        )""",
        "CREATE INDEX enrolments_by_id ON enrolments (lab, id)",
        "CREATE INDEX enrolments_by_student ON enrolments (student)",
        "CREATE INDEX enrolments_by_team ON enrolments (team)",
        # Who leaves a team keeps the work and marks that it had by then.
        """CREATE TABLE former_members (
            student INTEGER NOT NULL REFERENCES students,
            team INTEGER NOT NULL REFERENCES teams,
            last_hand_in INTEGER NOT NULL,
            last_mark INTEGER NOT NULL,
            UNIQUE (student, team)
        )""",
        """CREATE TABLE hand_ins (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student INTEGER REFERENCES students,
            team INTEGER REFERENCES teams,
            work TEXT NOT NULL,   -- the digest of a work; empty without files
            notes TEXT NOT NULL,  -- JSON list
            problem TEXT NOT NULL,
            submitted_at TEXT,
            late_flag INTEGER NOT NULL,
            unclear_time TEXT NOT NULL,
            origin TEXT NOT NULL,
            platform TEXT NOT NULL,
            address TEXT NOT NULL,  -- where the platform takes feedback on it
            is_draft INTEGER NOT NULL DEFAULT 0,
            stored_at TEXT NOT NULL,
            run INTEGER REFERENCES runs,  -- null until it is graded
            CHECK ((student IS NULL) != (team IS NULL))
        )""",
        "CREATE INDEX hand_ins_by_student ON hand_ins (student, lab)",
        "CREATE INDEX hand_ins_by_team ON hand_ins (team)",
        "CREATE INDEX hand_ins_by_work ON hand_ins (lab, work)",
        """CREATE TABLE marks (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student INTEGER REFERENCES students,
            team INTEGER REFERENCES teams,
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
            work TEXT NOT NULL,    -- what had been handed in at the time
            origin TEXT NOT NULL,  -- the file that it was imported from
            failure_group TEXT NOT NULL,
            first_of_group INTEGER NOT NULL,  -- the same for all that a group got at once
            undone_at TEXT,
            undone_by TEXT,
            mended_work TEXT,  -- of a mend: the digest of the mended files
            mended_run INTEGER REFERENCES runs,
            mend TEXT,  -- JSON: each changed file before and after, and how the points are meant
            CHECK ((student IS NULL) != (team IS NULL))
        )""",
        "CREATE INDEX marks_by_student ON marks (student, lab)",
        "CREATE INDEX marks_by_team ON marks (team)",
        "CREATE INDEX marks_by_lab ON marks (lab)",
        # A team's mark that was undone for one member.
        """CREATE TABLE exemptions (
            student INTEGER NOT NULL REFERENCES students,
            mark INTEGER NOT NULL REFERENCES marks,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL,
            UNIQUE (student, mark)
        )""",
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL,
            request TEXT UNIQUE,  -- the form that asked for it, so that it acts once
            receipt TEXT NOT NULL DEFAULT '{}'  -- JSON
        )""",
        # Only a committed change writes here, and every output is drawn from here.
        """CREATE TABLE grades (
            lab TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            inputs TEXT NOT NULL,  -- a digest of all that it was worked out from
            changed_in INTEGER NOT NULL,  -- the last change that a page of it would show
            hand_in INTEGER REFERENCES hand_ins,
            to_review INTEGER NOT NULL,
            has_proposal INTEGER NOT NULL DEFAULT 0,
            standing TEXT NOT NULL,  -- JSON: the score, and what it rests on
            settled TEXT,  -- while the work waits to be run, the standing before that
            PRIMARY KEY (lab, student)
        )""",
        """CREATE TABLE reports (
            lab TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            score BLOB NOT NULL,  -- compressed JSON: the points for each line of the report
            row BLOB NOT NULL,    -- compressed JSON: the student's part of the class page
            PRIMARY KEY (lab, student)
        )""",
        """CREATE TABLE drawn (
            lab TEXT NOT NULL, id TEXT NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (lab, id)
        )""",
        """CREATE TABLE score_changes (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            before TEXT NOT NULL,
            after TEXT NOT NULL,
            causes TEXT NOT NULL,  -- JSON list
            marks TEXT NOT NULL,
            made_at TEXT NOT NULL,
            announced INTEGER NOT NULL DEFAULT 0,  -- a command has printed it
            change INTEGER REFERENCES changes
        )""",
        "CREATE INDEX score_changes_by_lab ON score_changes (lab, announced)",
        "CREATE INDEX score_changes_by_student ON score_changes (student, lab)",
        """CREATE TABLE questions (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            about TEXT NOT NULL,
            subject TEXT NOT NULL,
            text TEXT NOT NULL,
            asked_at TEXT NOT NULL,
            answer TEXT NOT NULL DEFAULT '',
            answered_by TEXT NOT NULL DEFAULT ''
        )""",
        """CREATE TABLE pair_decisions (
            id INTEGER PRIMARY KEY,
            lab TEXT NOT NULL,
            works TEXT NOT NULL,  -- what the two had handed in at the time
            verdict TEXT NOT NULL,
            note TEXT NOT NULL,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL,
            evidence BLOB  -- of a pair that was kept, as compressed JSON
        )""",
        """CREATE TABLE pair_sides (
            decision INTEGER NOT NULL REFERENCES pair_decisions,
            side INTEGER NOT NULL,  -- 0 or 1
            student INTEGER REFERENCES students,
            outsider TEXT  -- the id of a program from outside the class
        )""",
        """CREATE TABLE claims (
            lab TEXT NOT NULL,
            staff TEXT NOT NULL,
            student INTEGER NOT NULL REFERENCES students,
            until REAL NOT NULL,  -- Unix time
            PRIMARY KEY (lab, staff)
        )""",
        # Where a TA's browser holds text that was typed and not saved. `page` is its address.
        """CREATE TABLE drafts (
            lab TEXT NOT NULL,
            staff TEXT NOT NULL,
            page TEXT NOT NULL,
            student INTEGER REFERENCES students,
            PRIMARY KEY (lab, staff, page)
        )""",
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        # The kit in force: the digest of the rubric's blob, and the lab's fingerprint.
        "ALTER TABLE labs ADD COLUMN rubric_blob TEXT",
        "ALTER TABLE labs ADD COLUMN tests TEXT",
        "ALTER TABLE links ADD COLUMN student INTEGER REFERENCES students",
        # The portal's long jobs. One that waits to be confirmed holds its change, as JSON.
        "ALTER TABLE class_uploads RENAME TO jobs",
        "ALTER TABLE jobs ADD COLUMN kind TEXT NOT NULL DEFAULT 'upload'",
        "ALTER TABLE jobs ADD COLUMN hand_in INTEGER REFERENCES hand_ins",
        "ALTER TABLE jobs ADD COLUMN change BLOB",
        "ALTER TABLE jobs ADD COLUMN done_in INTEGER REFERENCES changes",
        "UPDATE jobs SET state = 'done' WHERE state = 'read'",
        "UPDATE jobs SET state = 'working' WHERE state = 'reading'",
        move_rows,
        "DROP TABLE old_students",
        "DROP TABLE attempts",
        "DROP TABLE old_marks",
        "DROP TABLE old_questions",
        "DROP TABLE old_score_changes",
        "DROP TABLE old_pair_decisions",
        "DROP TABLE published",
    ),
)
