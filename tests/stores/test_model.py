"""Any sequence of changes, moves, settings, syncs and erasures leaves what a plain model of them says.

MODEL_STEPS sets the number of steps, half of which follow an upgrade. MODEL_SEED sets the first seed.
"""

import hashlib
import os
import random
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from archive_kit import Archive, Chat, Store, write_aider, write_unnamed
from release_kit import Release
from session_recall.ingest.sync import Sync
from session_recall.sources import SOURCES
from session_recall.stores.sqlite.write.writer import Writer
from source_fixtures import START, write_lines

KINDS = ("log", "store", "private", "untimed", "timed", "aider")
GREETING = "hello"
# Format 1 masked the first of these, and left the second.
SECRETS = (" with API_TOKEN=k7{}42", " and CREATE USER app IDENTIFIED BY 'k7{}42'")
STEPS_PER_HISTORY = 100
# The steps, and how often each is taken.
WEIGHTS = {
    **{"start": 8, "append": 8, "rewrite": 3, "delete": 2, "overwrite": 1, "forget": 2},
    **{"move": 5, "reorder": 4, "move_to_the_other_file": 2},
    **{"edit_settings": 3, "mend_a_reader": 1, "sync": 7, "reindex": 1},
}


@dataclass
class Conversation:
    kind: str
    at: int
    texts: list[str] = field(default_factory=list)
    chat: Chat | None = None
    unnamed_file: "UnnamedFile | None" = None


@dataclass
class UnnamedFile:
    """A file of conversations without ids."""

    folder: Path
    is_aider: bool
    names: list[str] = field(default_factory=list)


def keyword(text):
    return text.split()[0]


class Machine:
    """Transcripts, an archive of them, and what it should hold. `release` writes it first, if given."""

    def __init__(self, home, seed, patch, release):
        self.home, self.random, self.patch = home, random.Random(seed), patch
        self.numbers, self.times, self.secrets = count(), {}, []
        self.live, self.owners, self.kept, self.forgotten, self.ids = {}, {}, {}, {}, {}
        self.unsynced = set()
        self.store = Store(self.new_folder())
        self.unnamed_files = [
            UnnamedFile(self.new_folder(), is_aider) for is_aider in (False, False, True, True)
        ]
        self.archive = Archive(self.home / "data")
        self.edit_settings(may_exclude=False)
        for kind in (*KINDS, *KINDS[3:]):
            self.start(kind)
        if release:
            self.kept = self.current()
            for name in self.random.sample(sorted(self.kept), 3):
                self.forgotten[name] = self.kept.pop(name)
            release.sync(self.archive, forget=[texts[-1] for texts in self.forgotten.values()])
            self.compare()
        else:
            self.sync()

    def run(self, steps):
        for step in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=steps):
            getattr(self, step)()
        self.sync()
        self.archive.check()

    def start(self, kind=None, unnamed_file=None):
        kind = kind or self.random.choice(KINDS)
        name = f"s{(number := next(self.numbers))}-"
        self.live[name] = new = Conversation(kind, START + 3_607 * number)
        if kind == "store":
            self.store.start(name, title=name)
        elif kind in ("log", "private"):
            new.chat = Chat(self.new_folder(), name, project=f"/w/{kind}", root="").title(name)
        else:
            new.unnamed_file = unnamed_file or self.unnamed_files[2 * (kind == "aider") + self.toss()]
            new.unnamed_file.names.insert(self.random.randint(0, len(new.unnamed_file.names)), name)
            new.texts = [GREETING] if self.toss() else []
        self.say(name, 2)

    def append(self):
        if name := self.one_of(self.live):
            self.say(name, self.random.randint(1, 3), self.random.choice([1, 90_000]))

    def rewrite(self):
        if not (name := self.one_of(self.of_kinds("log", "store", "timed", "untimed"))):
            return
        each = self.live[name]
        # A file that is moved and rewritten at once is taken for a copy, which removes nothing.
        if "move" in self.unsynced or each.unnamed_file:
            self.sync()
        if each.unnamed_file:
            # Turns alternate, so they go in pairs; and most of a conversation without an id must stay.
            if len(each.texts) > 4:
                del each.texts[(first := self.random.randrange(len(each.texts) - 2)) : first + 2]
                self.save(each.unnamed_file)
                self.sync()
            return
        self.unsynced.add("rewrite")
        # A log that loses only its end is an old copy, not a rewrite.
        choices = len(each.texts) - bool(each.chat)
        dropped = [each.texts.pop(self.random.randrange(choices))] if len(each.texts) > 1 else []
        if chat := each.chat:
            write_lines(chat.path, [line for line in chat.lines if line["message"]["content"] in each.texts])
        elif self.toss():
            self.store.activate(0, *dropped)
        else:
            self.store.reinsert(name, without=dropped)

    def delete(self):
        if name := self.one_of(self.live.keys() - self.of_kinds("private")):
            each = self.live.pop(name)
            if each.unnamed_file:
                each.unnamed_file.names.remove(name)
                self.save(each.unnamed_file)
            else:
                each.chat.path.unlink() if each.chat else self.store.delete(name)

    def move(self):
        if "rewrite" in self.unsynced:
            self.sync()
        self.unsynced.add("move")
        files = [self.store, *self.unnamed_files, *(self.live[name].chat for name in self.of_kinds("log"))]
        if isinstance(moved := self.random.choice(files), UnnamedFile):
            moved.folder.mkdir(exist_ok=True)
            moved.folder = moved.folder.rename(self.new_folder())
        else:
            (folder := self.new_folder()).mkdir()
            moved.path = moved.path.rename(folder / moved.path.name)

    def reorder(self):
        self.random.shuffle((unnamed_file := self.random.choice(self.unnamed_files)).names)
        self.save(unnamed_file)

    def move_to_the_other_file(self):
        if name := self.one_of(self.of_kinds("timed", "untimed")):
            each = self.live[name]
            each.unnamed_file.names.remove(name)
            self.save(each.unnamed_file)
            each.unnamed_file = self.unnamed_files[each.unnamed_file is self.unnamed_files[0]]
            each.unnamed_file.names.insert(0, name)
            self.save(each.unnamed_file)

    def overwrite(self):
        unnamed_file = self.random.choice(self.unnamed_files)
        while unnamed_file.names:
            del self.live[unnamed_file.names.pop()]
        self.start(
            "aider" if unnamed_file.is_aider else self.random.choice(["timed", "untimed"]), unnamed_file
        )

    def edit_settings(self, *, may_exclude=True):
        self.archive = self.archive.configure(
            discover=False,
            paths=[str(self.home / "all")],
            keep_deleted=self.toss(),
            redact=self.toss(),
            exclude={"projects": ["private"] if may_exclude and self.toss() else []},
        )

    def mend_a_reader(self):
        name = self.random.choice(["claude-code", "hermes", "generic", "aider"])
        self.patch.setattr(type(SOURCES[name]), "version", SOURCES[name].version + 1)

    def sync(self):
        config = self.archive.config
        if self.toss() and self.archive.rows("PRAGMA user_version") != [(1,)]:
            with Writer.open(config.home) as writer:
                Sync(config, writer).everything(quick=True)
        self.archive.sync()
        self.unsynced.clear()
        current = self.current()
        for name in self.of_kinds("private") if config.exclude.projects else ():
            if current.pop(name, None) and name in self.kept:
                current[name] = self.kept[name]
        self.kept = (self.kept if config.keep_deleted else {}) | current
        self.compare()
        assert self.archive.gone() == {self.ids[name] for name in self.kept.keys() - current.keys()}
        assert not (config.redact and self.archive.traces(*self.secrets))

    def reindex(self):
        self.sync()
        self.archive.check()
        self.archive.reindex()
        self.compare()

    def forget(self):
        if name := self.one_of(self.kept):
            self.archive.forget(self.ids[name])
            self.forgotten[name] = self.kept.pop(name)
            self.compare()

    def toss(self):
        return self.random.random() < 0.5

    def new_folder(self):
        return self.home / "all" / f"folder{next(self.numbers)}"

    def word(self):
        digest = hashlib.sha256(b"%d" % next(self.numbers)).digest()
        return "".join(chr(97 + byte % 26) for byte in digest[:24])

    def of_kinds(self, *kinds):
        return sorted(name for name, each in self.live.items() if each.kind in kinds)

    def one_of(self, names):
        return self.random.choice(sorted(names)) if names else None

    def current(self):
        live = {name: each for name, each in self.live.items() if name not in self.forgotten}
        return {name: list(map(keyword, each.texts)) for name, each in live.items()}

    def say(self, name, size, gap=1):
        each, texts = self.live[name], []
        for _ in range(size):
            self.owners[text := self.word()] = name
            for form, letter in zip(SECRETS, text, strict=False):
                if letter < "h":
                    self.secrets.append((secret := self.word()) + "42")
                    text += form.format(secret)
            texts.append(text)
        each.texts += texts
        if each.unnamed_file:
            self.save(each.unnamed_file)
        elif each.chat:
            each.chat.say(*texts, gap=gap)
        else:
            self.store.at += gap
            self.store.say(name, *texts)

    def save(self, unnamed_file):
        def messages(name):
            each = self.live[name]
            times = [self.times.setdefault((name, text), each.at + len(self.times)) for text in each.texts]
            return list(zip(each.texts, times, strict=True)) if each.kind == "timed" else each.texts

        if unnamed_file.is_aider:
            path = write_aider(
                unnamed_file.folder, {self.live[name].at: messages(name) for name in unnamed_file.names}
            )
        else:
            path = write_unnamed(unnamed_file.folder / "chats.jsonl", *map(messages, unnamed_file.names))
        if not unnamed_file.names:
            path.unlink()

    def compare(self):
        """The archive has the model's messages, and each session and message the id that it first had."""
        stored = {}
        query = "SELECT s.id, m.id, text FROM messages m JOIN sessions s ON key = session ORDER BY position"
        for session, message, text in self.archive.rows(query):
            stored.setdefault(session, []).append((keyword(text), message))
        found = {}
        for session, messages in stored.items():
            name = self.owners[messages[-1][0]]
            assert self.ids.setdefault(name, session) == session
            found[name] = [word for word, _ in messages]
            for word, message in messages:
                assert self.ids.setdefault((name, word), message) == message
        assert found == self.kept
        assert len(set(self.ids.values())) == len(self.ids)
        forgotten = (word for word, name in self.owners.items() if name in self.forgotten)
        assert self.archive.traces(*forgotten) == []


@pytest.mark.parametrize("first_format", [1, 2])
def test_the_archive_agrees_with_the_model(first_format, tmp_path):
    release = Release(tmp_path / "release") if first_format == 1 else None
    first, steps = int(os.environ.get("MODEL_SEED", "1")), int(os.environ.get("MODEL_STEPS", "200"))
    for seed in range(first + first_format - 1, first + steps // STEPS_PER_HISTORY, 2):
        print(f"seed {seed}")
        with pytest.MonkeyPatch.context() as patch:
            Machine(home := tmp_path / str(seed), seed, patch, release).run(STEPS_PER_HISTORY)
        shutil.rmtree(home)
