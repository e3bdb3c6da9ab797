"""The shared conversation, as Crush would write it."""

import json

import source_fixtures
from platforms import IS_WINDOWS
from source_fixtures import FILE, ID, IMAGE, NOISE, START, timed, write_database, write_json, writer

PROJECTS = ("AppData/Local" if IS_WINDOWS else ".local/share") + "/crush/projects.json"


def part(kind, **data):
    return {"type": kind, "data": data}


def row(role, *parts, at=START, is_summary=False):
    return role, [*parts, part("finish", reason="stop")], at, at, None, is_summary


def database(home, rows, folder="shop/.crush"):
    project = {"path": str(home / "shop"), "data_dir": str(home / folder)}
    write_json(home / PROJECTS, {"projects": [project]})
    tables = {
        "sessions(id, parent_session_id, title, summary_message_id, created_at, updated_at)": [
            (ID, None, "New Session", None, START, START + len(json.dumps(rows)))
        ],
        "messages(id, session_id, role, parts, created_at, updated_at, finished_at, is_summary_message)": [
            (f"m{n}", ID, *fields) for n, fields in enumerate(rows)
        ],
        "files(content)": [(NOISE,)],
    }
    return write_database(home / folder / "crush.db", tables)


@writer("crush")
def crush(home, exchanges):
    rows = []
    for n, at, prompt, answer in timed(exchanges):
        call = part("tool_call", id=f"c{n}", name="view", input=json.dumps({"file_path": FILE}))
        rows += [
            row("user", part("text", text=prompt), part("binary", Data=IMAGE), at=at),
            row("assistant", part("reasoning", thinking=NOISE), call, at=at),
            row(
                "tool",
                part("tool_result", tool_call_id=f"c{n}", content=source_fixtures.OUTPUT, metadata=NOISE),
                at=at,
            ),
            row("assistant", part("text", text=answer), at=at + 1),
        ]
    return database(home, rows)
