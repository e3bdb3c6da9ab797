"""A conversation as Antigravity writes it."""

import json

import source_fixtures as base


def step(index, kind, content=None, at=base.START, source="MODEL", **fields):
    said = {} if content is None else {"content": content}
    return {"step_index": index, "source": source, "type": kind, "created_at": base.iso(at), **said, **fields}


@base.writer("antigravity")
def antigravity(home, exchanges):
    lines = []
    call = {"name": "view_file", "args": {"AbsolutePath": json.dumps(base.FILE)}}
    for n, at, prompt, answer in base.timed(exchanges):
        asked = f"<USER_REQUEST>\n{prompt}\n</USER_REQUEST>\n<NOTE>{base.NOISE}</NOTE>"
        output = f"Created At: {base.iso(at)}\nCompleted At: {base.iso(at)}\n{base.OUTPUT}"
        lines += [
            step(5 * n, "USER_INPUT", asked, at, "USER_EXPLICIT"),
            step(5 * n + 1, "EPHEMERAL_MESSAGE", base.NOISE, at, "SYSTEM"),
            step(5 * n + 2, "PLANNER_RESPONSE", None, at + 1, thinking=base.NOISE, tool_calls=[call]),
            step(5 * n + 3, "VIEW_FILE", output, at + 2),
            step(5 * n + 4, "PLANNER_RESPONSE", answer, at + 3),
        ]
    folder = home / f".gemini/antigravity-cli/brain/{base.ID}/.system_generated/logs"
    return base.write_lines(folder / "transcript.jsonl", lines)
