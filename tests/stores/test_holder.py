"""A command that has to wait for the archive says for whom."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from archive_kit import Archive, Chat
from cli_kit import COMMAND, process
from platforms import IS_WINDOWS, windows_lacks
from session_recall.errors import UnwritableError
from session_recall.stores.sqlite.holder import Wait

names_the_holder = windows_lacks("a way to ask who holds a lock")

# The real command, which stops inside its first batch until it is given a line.
PAUSING = """
from session_recall.cli import main
from session_recall.stores.sqlite import database

def pause(*arguments):
    database.{0} = go_on
    print(flush=True)
    input()
    go_on(*arguments)

go_on, database.{0} = database.{0}, pause
main()
"""


@contextmanager
def holding(*words, inside="note_index"):
    pipe, command = subprocess.PIPE, [sys.executable, "-c", PAUSING.format(inside), *words]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as holder:
        try:
            assert holder.stdout.readline() == "\n"
            yield holder
        finally:
            holder.kill()


def suspend(child):
    child.send_signal(signal.SIGSTOP)
    os.waitpid(child.pid, os.WUNTRACED)


@pytest.fixture
def archive(home):
    archive, _ = Archive(), Chat(home, "a", "apple")
    archive.sync()
    Chat(home, "b", "pear")
    return archive


@names_the_holder
def test_a_suspended_writer_is_named_and_not_waited_for(archive):
    with holding("search", "my private words") as holder:
        suspend(holder)
        named = f"process {holder.pid} (session-recall search), which is suspended"
        for words in (["sync"], ["forget", "a", "--yes"], ["forget", "a", "--yes", "--no-sync"]):
            ran = process(*words)
            assert ran.code == 1 and named in ran.err and "private" not in ran.err
        exported = process("export")
        assert exported.code == 0 and "apple" in exported.out and named in exported.err
    assert archive.texts() == {"a": ["apple"]}


def test_a_writer_at_work_is_named_and_then_followed(archive):
    with (
        holding("sync") as holder,
        subprocess.Popen(
            [*COMMAND, "forget", "a", "--yes"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as waiting,
    ):
        said = waiting.stderr.readline()
        holder.communicate("\n", 60)
        waiting.communicate(timeout=60)
    name = "another process" if IS_WINDOWS else f"process {holder.pid} (session-recall sync)"
    assert f"Waiting for {name}" in said
    assert (waiting.returncode, archive.texts()) == (0, {"b": ["pear"]})


@names_the_holder
def test_a_wait_that_runs_out_names_the_writer(archive):
    with holding("sync") as holder, pytest.raises(UnwritableError, match=f"locked by process {holder.pid}"):
        Wait(archive.path, patience=0).go_on()


@names_the_holder
def test_a_process_suspended_while_it_creates_the_archive_is_named():
    with holding("sync", inside="set_meta") as holder:
        suspend(holder)
        ran = process("sync")
    assert ran.code == 1 and f"process {holder.pid} (session-recall sync), which is suspended" in ran.err


@names_the_holder
def test_another_program_that_has_the_whole_file_locked_is_named(archive):
    locking = "db.execute('PRAGMA locking_mode = EXCLUSIVE').execute('BEGIN EXCLUSIVE')"
    script = f"import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); {locking}; print(flush=True); input()"
    command = [sys.executable, "-c", script, archive.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            suspend(holder)
            ran = process("sync")
        finally:
            holder.kill()
    assert ran.code == 1 and f"process {holder.pid} (" in ran.err and "suspended" in ran.err
