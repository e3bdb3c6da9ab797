"""Kills and crowds: writers as real processes, compared with an archive that was written in peace."""

import random
import string
import subprocess
import sys
import time
from collections import Counter

from archive_kit import Archive, Chat, Store

# Small batches make a small history span many, and send it through the second process.
_WRITER = """
import sys
from session_recall import Config, RecallError
from session_recall.stores.sqlite.write.writer import Writer
from session_recall.ingest import sync, upkeep

folder, action, name, batch, room = sys.argv[1:]
sync.BATCH_CHARS = int(batch)
config = Config.load(folder)
if int(room):
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
print(flush=True)
sys.stdin.readline()
try:
    if action == "reindex":
        upkeep.reindex(config, None)
    if action == "forget":
        with Writer.open(config.home) as writer:
            keys = [key for (key,) in writer.db.execute("SELECT key FROM sessions WHERE id = ?", (name,))]
        if keys:
            upkeep.forget(config, keys)
    for _ in range(int(name) if action == "syncs" else 1):
        upkeep.sync(config, None)
except RecallError as error:
    sys.exit(str(error))
print(flush=True)
"""


def writer(archive, action="sync", name="", *, batch=6_000, room=0):
    """A process that has its imports behind it once it prints a line, and starts when it is sent one."""
    command = [sys.executable, "-c", _WRITER, *map(str, (archive.home, action, name, batch, room))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def start(*processes):
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()


def finish(process):
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors.decode()


class History:
    """Claude Code files and a Hermes store, which change at random."""

    def __init__(self, home, seed, size=12):
        self.home, self.random, self.count = home, random.Random(seed), 0
        self.store, self.chats, self.stored = Store(home / ".hermes"), [], []
        self.words = [self.word() for _ in range(300)]
        self.secrets = {}
        self.grow(size)

    def word(self, length=6):
        return "".join(self.random.choices(string.ascii_lowercase, k=length))

    def texts(self, count):
        return [" ".join(self.random.choices(self.words, k=20)) for _ in range(count)]

    def grow(self, size):
        for _ in range(size):
            self.count += 1
            name, secret = f"h{self.count}", self.word(16)
            self.chats.append(Chat(self.home, f"c{self.count}", *self.texts(6)))
            self.store.start(name, secret, *self.texts(7))
            self.stored.append(name)
            self.secrets[name] = secret

    def append(self):
        self.random.choice(self.chats).say(*self.texts(2))
        self.store.say(self.random.choice(self.stored), *self.texts(2))

    def change(self):
        pick = self.random.choice
        self.grow(3)
        self.append()
        self.count += 1
        fork = pick(self.chats).fork(self.home, f"f{self.count}", 4, resumed=self.random.random() < 0.5)
        self.chats.append(fork.say(*self.texts(2)))
        self.store.run(
            "UPDATE messages SET active = NOT active WHERE id = (SELECT max(id) FROM messages WHERE session_id = ?)",
            pick(self.stored),
        )
        self.store.reinsert(pick(self.stored))
        self.chats.pop(self.random.randrange(len(self.chats))).path.unlink()


def kills(home, folder, seed, wanted):
    """Kill `wanted` writers at work, and return how many were at each action."""
    history, clean, victim = History(home, seed), Archive(folder / "clean"), Archive(folder / "victim")
    landed, actions = Counter(), ("sync", "forget", "sync", "reindex")
    for turn in range(100 * wanted):
        action, name = actions[turn % len(actions)], ""
        if action == "sync" and turn:
            history.change()
        elif action == "forget":
            name = history.random.choice(sorted(history.secrets))
        # Half the syncs use the second process; in the others, its start would take most of the time.
        batch = 6_000 if turn % 4 == 0 else 10**9
        start(process := writer(clean, action, name, batch=batch))
        began = time.monotonic()
        process.stdout.readline()
        lasted = time.monotonic() - began
        finish(process)
        for _ in range(min(wanted - landed.total(), 2 if wanted < 20 else 5)):
            start(process := writer(victim, action, name, batch=batch))
            time.sleep(lasted * history.random.uniform(0.6 if batch == 6_000 else 0, 1))
            process.kill()
            # This also waits for the second process, which has the same stderr.
            is_done, errors = process.communicate(timeout=60)
            # Under Wine, one that is killed while it starts a child lives to report an internal error.
            assert not errors or b"[WinError 1359]" in errors, errors.decode()
            if is_done:
                break
            landed[action] += 1
        if name and name in victim.texts():
            victim.forget(name)
        victim.sync()
        assert victim.check() == clean.contents(), f"seed {seed}, turn {turn}"
        if name:
            assert not victim.traces(history.secrets.pop(name))
        if landed.total() >= wanted:
            return landed
    raise AssertionError("the kills keep missing")


def crowd(home, folder, seed, processes, syncs):
    """Processes create one archive at once, and keep syncing while the history grows."""
    history, shared, clean = History(home, seed), Archive(folder / "shared"), Archive(folder / "clean")
    writers = [writer(shared, "syncs", syncs, batch=6_000 if n % 4 == 0 else 10**9) for n in range(processes)]
    start(*writers)
    # On a busy machine, a history that grew without end would keep the writers from ever catching up.
    for _ in range(10 * syncs):
        if all(each.poll() is not None for each in writers):
            break
        history.append()
        time.sleep(0.05)
    for each in writers:
        finish(each)
    shared.sync()
    clean.sync()
    contents = shared.check()
    assert contents == clean.contents()
    return len(contents["messages"])
