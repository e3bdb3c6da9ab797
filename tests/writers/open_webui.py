"""The shared conversation, as Open WebUI would export it."""

import json

import source_fixtures
from source_fixtures import FILE, ID, IMAGE, NOISE, START, text, timed, write_json, writer


def turn(parent, role, content, at=START, **fields):
    return {"parentId": parent, "role": role, "content": content, "timestamp": at, **fields}


def export(home, turns, current):
    chat = {"params": {"system": NOISE}, "history": {"messages": turns, "currentId": current}}
    whole = {"id": ID, "title": "Slow checkout", "created_at": START, "chat": chat}
    return write_json(home / "Downloads/chat-export-1.json", [whole])


@writer("open-webui")
def open_webui(home, exchanges):
    turns, last = {}, None
    for n, at, prompt, answer in timed(exchanges):
        output = [
            {"type": "reasoning", "content": [text(NOISE, "output_text")]},
            {
                "type": "function_call",
                "call_id": "c",
                "name": "view",
                "arguments": json.dumps({"path": FILE}),
            },
            {
                "type": "function_call_output",
                "call_id": "c",
                "output": [text(source_fixtures.OUTPUT, "input_text")],
            },
            {"type": "message", "content": [text(answer, "output_text")]},
        ]
        turns[f"u{n}"] = turn(last, "user", prompt, at, files=[{"type": "image", "url": IMAGE}])
        last = f"a{n}"
        turns[last] = {"parentId": f"u{n}", "role": "assistant", "timestamp": at + 1, "output": output}
    return export(home, turns, last)
