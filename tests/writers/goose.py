"""The shared conversation, as Goose would write it."""

import json

import source_fixtures
from platforms import IS_WINDOWS
from source_fixtures import FILE, IMAGE, NOISE, PROJECT, START, text, timed, write_database, writer

DATA = "AppData/Roaming/Block/goose/data" if IS_WINDOWS else ".local/share/goose"
HIDDEN = {"userVisible": False, "agentVisible": True}


def row(role, *blocks, at=START, metadata=None):
    return role, list(blocks), at, metadata


def head(key="20260302_1", kind="user", parent=None, created="2026-03-02 10:00:00", updated=START):
    return key, "CLI Session", kind, PROJECT, created, updated, {"model_name": "m"}, parent


def database(home, rows, heads=None):
    heads = heads or [head(updated=START + len(json.dumps(rows)))]
    columns = "id, name, session_type, working_dir, created_at, updated_at, model_config_json"
    tables = {
        f"sessions({columns}, parent_session_id)": heads,
        "messages(id, session_id, role, content_json, created_timestamp, metadata_json)": [
            (n, heads[0][0], *fields) for n, fields in enumerate(rows)
        ],
    }
    return write_database(home / DATA / "sessions/sessions.db", tables)


@writer("goose")
def goose(home, exchanges):
    rows = []
    for n, at, prompt, answer in timed(exchanges):
        call = {"status": "success", "value": {"name": "text_editor", "arguments": {"path": FILE}}}
        content = [text(source_fixtures.OUTPUT), {**text(NOISE), "annotations": {"audience": ["user"]}}]
        result = {"status": "success", "value": {"content": content, "isError": False}}
        rows += [
            row("user", text(prompt), {"type": "image", "data": IMAGE}, at=at),
            row("user", text(f"<turn-context>{NOISE}</turn-context>"), at=at, metadata=HIDDEN),
            row("assistant", {"type": "toolRequest", "id": f"c{n}", "toolCall": call}, at=at + 1),
            row("user", {"type": "toolResponse", "id": f"c{n}", "toolResult": result}, at=at + 2),
            row("assistant", {"type": "thinking", "thinking": NOISE}, text(answer), at=at + 3),
        ]
    return database(home, rows)
