"""A conversation as Mistral Vibe 2 writes it."""

import json

import source_fixtures as base


def message(role, injected=False, **fields):
    return {"role": role, "injected": injected, **fields}


def write_session(folder, lines, **details):
    known = {"session_id": base.ID, "start_time": base.iso(base.START), "system_prompt": base.NOISE}
    place = {"environment": {"working_directory": base.PROJECT}}
    base.write_json(folder / "meta.json", {**known, **place, **details})
    return base.write_lines(folder / "messages.jsonl", lines)


@base.writer("vibe")
def vibe(home, exchanges):
    lines = []
    function = {"name": "read_file", "arguments": json.dumps({"path": base.FILE})}
    for n, _, prompt, answer in base.timed(exchanges):
        lines += [
            message("user", content=prompt),
            message("user", injected=True, content=base.NOISE),
            message(
                "assistant", reasoning_content=base.NOISE, tool_calls=[{"id": f"c{n}", "function": function}]
            ),
            message("tool", content=base.OUTPUT, tool_call_id=f"c{n}"),
            message("assistant", content=answer),
        ]
    return write_session(home / ".vibe/logs/session/session_20260302_100000_0a1b2c3d", lines)
