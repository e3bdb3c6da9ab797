"""The shared conversation, as Kilo CLI would write it."""

from source_fixtures import WRITERS, writer


@writer("kilo")
def kilo(home, exchanges):
    path = home / ".local/share/kilo/kilo.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    return WRITERS["opencode"](home, exchanges).replace(path)
