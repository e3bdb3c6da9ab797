"""A conversation as Kimi Code writes it."""

import source_fixtures as base


def user_message(words, at=base.START, **origin):
    message = {"role": "user", "content": [base.text(words)], "origin": {"kind": "user", **origin}}
    return {"type": "context.append_message", "message": message, "time": at * 1000}


def loop_event(kind, at=base.START, **fields):
    return {"type": "context.append_loop_event", "event": {"type": kind, **fields}, "time": at * 1000}


@base.writer("kimi")
def kimi(home, exchanges):
    lines = [{"type": "metadata", "protocol_version": "1.5", "created_at": base.START * 1000}]
    for n, at, prompt, answer in base.timed(exchanges):
        output = [base.text(f"<system>{base.NOISE}</system>{base.OUTPUT}"), {"type": "image_url"}]
        lines += [
            {"type": "turn.prompt", "input": [base.text(prompt)], "time": at * 1000},
            user_message(prompt, at),
            user_message(base.NOISE, at, kind="injection"),
            loop_event("content.part", at + 1, part={"type": "think", "think": base.NOISE}),
            loop_event("tool.call", at + 1, toolCallId=f"c{n}", name="Read", args={"path": base.FILE}),
            loop_event("tool.result", at + 2, toolCallId=f"c{n}", result={"output": output}),
            loop_event("content.part", at + 3, part=base.text(answer)),
            loop_event("step.end", at + 3),
        ]
    folder = home / ".kimi-code/sessions/wd_shop_0a1b/session_1"
    base.write_json(folder / "state.json", {"title": "Slow checkout", "cwd": base.PROJECT})
    return base.write_lines(folder / "agents/main/wire.jsonl", lines)
