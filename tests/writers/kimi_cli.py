"""A conversation as Kimi CLI writes it."""

import hashlib
import json

import source_fixtures as base


def event(kind, payload, at=base.START):
    return {"timestamp": at, "message": {"type": kind, "payload": payload}}


@base.writer("kimi-cli")
def kimi_cli(home, exchanges):
    lines = [{"type": "metadata", "protocol_version": "1.10"}]
    function = {"name": "ReadFile", "arguments": json.dumps({"path": base.FILE})}
    for n, at, prompt, answer in base.timed(exchanges):
        lines += [
            event("TurnBegin", {"user_input": prompt}, at),
            event("SteerInput", {"user_input": f"<system-reminder>{base.NOISE}</system-reminder>"}, at),
            event("ContentPart", {"type": "think", "think": base.NOISE}, at + 1),
            event("ToolCall", {"type": "function", "id": f"c{n}", "function": function}, at + 1),
            event("ToolResult", {"tool_call_id": f"c{n}", "return_value": {"output": base.OUTPUT}}, at + 2),
            event("ContentPart", base.text(answer), at + 3),
            event("TurnEnd", {}, at + 3),
        ]
    base.write_json(home / ".kimi/kimi.json", {"work_dirs": [{"path": "/w/other"}, {"path": base.PROJECT}]})
    group = hashlib.md5(base.PROJECT.encode()).hexdigest()
    return base.write_lines(home / f".kimi/sessions/{group}/{base.ID}/wire.jsonl", lines)
