"""A conversation as Kiro CLI 2 writes it."""

import source_fixtures as base


def block(kind, data):
    return {"kind": kind, "data": data}


def entry(kind, *blocks, **fields):
    return {"version": "v1", "kind": kind, "data": {"content": blocks, **fields}}


@base.writer("kiro")
def kiro(home, exchanges):
    lines = []
    operations = [{"mode": "Line", "path": base.FILE}, {"mode": "Directory", "path": base.PROJECT}]
    output = [block("text", base.OUTPUT), block("image", base.IMAGE)]
    for n, at, prompt, answer in base.timed(exchanges):
        call = {"toolUseId": f"c{n}", "name": "read", "input": {"operations": operations}}
        lines += [
            entry("Prompt", block("text", prompt), meta={"timestamp": at}),
            entry(
                "AssistantMessage", block("thinking", base.NOISE), block("text", ""), block("toolUse", call)
            ),
            entry("ToolResults", block("toolResult", {"toolUseId": f"c{n}", "content": output})),
            entry("AssistantMessage", block("text", answer)),
        ]
    path = home / f".kiro/sessions/cli/{base.ID}.jsonl"
    details = {"session_id": base.ID, "cwd": base.PROJECT, "title": "Slow checkout"}
    base.write_json(path.with_suffix(".json"), details)
    return base.write_lines(path, lines)
