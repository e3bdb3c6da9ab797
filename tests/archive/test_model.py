"""Any sequence of changes, syncs and erasures leaves what a plain model of them says."""

import hashlib
import os
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from archive_kit import Archive, Chat, Store
from session_recall.archive.writer import Writer
from session_recall.ingest.sync import Sync
from source_fixtures import write_lines

picks = st.integers(0, 1000)
has_sessions = precondition(lambda self: self.live)


class Machine(RuleBasedStateMachine):
    @initialize(keep_deleted=st.booleans())
    def begin(self, keep_deleted):
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name)
        self.archive = Archive(
            self.home / "data", keep_deleted=keep_deleted, discover=False, paths=[str(self.home / "all")]
        )
        self.store, self.chats = Store(self.home / "all"), {}
        self.count, self.live, self.kept, self.forgotten, self.ids = 0, {}, {}, {}, {}
        self.start(in_store=True)
        self.start(in_store=False)
        self.sync(quick_first=False)

    def teardown(self):
        if hasattr(self, "folder"):
            self.sync(quick_first=False)
            self.folder.cleanup()

    def words(self, count):
        self.count += count
        digests = (hashlib.sha256(b"%d" % n).digest()[:14] for n in range(self.count - count, self.count))
        return ["".join(chr(97 + byte % 26) for byte in digest) for digest in digests]

    @staticmethod
    def one_of(names, pick):
        return sorted(names)[pick % len(names)]

    @rule(in_store=st.booleans())
    def start(self, in_store):
        name = f"s{self.count}-"
        self.live[name] = texts = self.words(2)
        if in_store:
            self.store.start(name, *texts, title=texts[0])
        else:
            self.chats[name] = Chat(self.home, name, *texts, root="all/projects").title(texts[0])

    @has_sessions
    @rule(pick=picks, count=st.integers(1, 3), gap=st.sampled_from([1, 90_000]))
    def append(self, pick, count, gap):
        name, texts = self.one_of(self.live, pick), self.words(count)
        self.live[name] += texts
        if name in self.chats:
            self.chats[name].say(*texts, gap=gap)
        else:
            self.store.at += gap
            self.store.say(name, *texts)

    @has_sessions
    @rule(pick=picks, drop=picks, by_flag=st.booleans())
    def rewrite(self, pick, drop, by_flag):
        texts = self.live[name := self.one_of(self.live, pick)]
        # A log that loses only its end is an old copy, not a rewrite.
        choices = len(texts) - (name in self.chats)
        dropped = [texts.pop(drop % choices)] if len(texts) > 1 else []
        if chat := self.chats.get(name):
            write_lines(chat.path, [line for line in chat.lines if line["message"]["content"] in texts])
        elif by_flag:
            self.store.activate(0, *dropped)
        else:
            self.store.reinsert(name, without=dropped)

    @has_sessions
    @rule(pick=picks)
    def delete(self, pick):
        del self.live[name := self.one_of(self.live, pick)]
        self.chats[name].path.unlink() if name in self.chats else self.store.delete(name)

    @rule(quick_first=st.booleans())
    def sync(self, quick_first):
        if quick_first:
            with Writer.open(self.archive.home) as writer:
                Sync(self.archive.config, writer).everything(quick=True)
        self.archive.sync()
        current = {name: list(texts) for name, texts in self.live.items() if name not in self.forgotten}
        self.kept = (self.kept if self.archive.config.keep_deleted else {}) | current
        assert self.archive.gone() == self.kept.keys() - current.keys()
        self.compare()

    @rule()
    def reindex(self):
        self.archive.reindex()
        self.compare()

    @precondition(lambda self: self.kept)
    @rule(pick=picks)
    def forget(self, pick):
        self.archive.forget(name := self.one_of(self.kept, pick))
        self.forgotten[name] = self.kept.pop(name)
        self.compare()

    def compare(self):
        assert self.archive.texts() == self.kept
        for text, number in self.archive.ids().items():
            assert self.ids.setdefault(text, number) == number
        assert len(set(self.ids.values())) == len(self.ids)
        assert self.archive.traces(*(text for texts in self.forgotten.values() for text in texts)) == []
        self.archive.check()


def test_the_archive_agrees_with_the_model():
    rounds = int(os.environ.get("FUZZ_ROUNDS", 12))
    # Shrinking a failure would take minutes.
    options = settings(max_examples=rounds, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(Machine, settings=options)
