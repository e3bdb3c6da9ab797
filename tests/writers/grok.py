"""A conversation as Grok Build writes it."""

import source_fixtures as base


def update(kind, at=base.START, **fields):
    params = {"sessionId": base.ID, "update": {"sessionUpdate": kind, **fields}}
    return {"timestamp": at, "method": "session/update", "params": params}


def prompt_chunk(words, number, at=base.START, **meta):
    return update("user_message_chunk", at, content=base.text(words), _meta={"promptIndex": number, **meta})


@base.writer("grok")
def grok(home, exchanges):
    lines = []
    output = [{"type": "content", "content": base.text(base.OUTPUT)}]
    for n, at, prompt, answer in base.timed(exchanges):
        call = {"toolCallId": f"c{n}", "rawInput": {"target_file": base.FILE}}
        lines += [
            prompt_chunk(prompt, 2 * n, at),
            update("agent_thought_chunk", at, content=base.text(base.NOISE)),
            update("tool_call", at + 1, title="read_file", **call),
            update("tool_call_update", at + 1, **call),
            update("tool_call_update", at + 2, toolCallId=f"c{n}", status="completed", content=output),
            update("agent_message_chunk", at + 3, content=base.text(answer)),
            update("turn_completed", at + 3),
            prompt_chunk(base.NOISE, 2 * n + 1, at + 4, hideFromScrollback=True),
        ]
    folder = home / f".grok/sessions/%2Fw%2Fshop/{base.ID}"
    summary = {"info": {"id": base.ID, "cwd": base.PROJECT}, "generated_title": "Slow checkout"}
    base.write_json(folder / "summary.json", summary)
    return base.write_lines(folder / "updates.jsonl", lines)
