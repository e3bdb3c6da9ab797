"""The shared conversation, as Zed would write it."""

import source_fixtures
from session_recall.sources import SOURCES
from source_fixtures import FILE, ID, IMAGE, NOISE, PROJECT, START, iso, timed, write_database, writer


def database(data, encoding="json", parent=None):
    table = "threads(id, summary, updated_at, data_type, data, parent_id, folder_paths, created_at)"
    row = (ID, "Slow checkout", iso(START + 600), encoding, data, parent, f"{PROJECT}\n/w/x", iso(START))
    return write_database(SOURCES["zed"].roots()[0] / "threads.db", {table: [row]})


def thread(*messages, version="0.3.0"):
    return {"version": version, "messages": list(messages), "model": {"provider": "p", "model": "m"}}


@writer("zed")
def zed(home, exchanges):
    messages = []
    for n, _, prompt, answer in timed(exchanges):
        use = {"id": f"c{n}", "name": "read_file", "input": {"type": "json", "value": {"path": FILE}}}
        results = {
            f"c{n}": {"tool_use_id": f"c{n}", "content": [{"Text": source_fixtures.OUTPUT}], "output": NOISE}
        }
        messages += [
            {"User": {"content": [{"Text": prompt}, {"Image": {"source": IMAGE}}]}},
            {
                "Agent": {
                    "content": [{"Thinking": {"text": NOISE}}, {"ToolUse": use}],
                    "tool_results": results,
                }
            },
            "Resume",
            {"Agent": {"content": [{"Text": answer}], "tool_results": {}}},
        ]
    return database(thread(*messages))
