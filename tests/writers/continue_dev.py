"""The shared conversation, as Continue would write it in an editor."""

import json

import source_fixtures
from source_fixtures import FILE, ID, IMAGE, NOISE, PROJECT, START, text, timed, write_json, writer


def item(role, content, **fields):
    return {"message": {"role": role, "content": content}, "contextItems": [{"content": NOISE}], **fields}


def called(key):
    call = {"id": key, "function": {"name": "read_file", "arguments": json.dumps({"filepath": FILE})}}
    return {
        "toolCallId": key,
        "toolCall": call,
        "output": [{"name": "cart.py", "content": source_fixtures.OUTPUT}],
    }


def session_file(home, history):
    folder = home / ".continue/sessions"
    write_json(folder / "sessions.json", [{"sessionId": ID, "dateCreated": str(START * 1000)}])
    whole = {"sessionId": ID, "title": "New Session", "workspaceDirectory": f"file://{PROJECT}"}
    return write_json(folder / f"{ID}.json", {**whole, "history": history})


@writer("continue")
def continue_dev(home, exchanges):
    history = [item("system", NOISE)]
    for n, _, prompt, answer in timed(exchanges):
        history += [
            item("user", [text(prompt), {"type": "imageUrl", "imageUrl": {"url": IMAGE}}]),
            item("thinking", NOISE),
            item("assistant", "", toolCallStates=[called(f"c{n}")]),
            {"message": {"role": "tool", "content": source_fixtures.OUTPUT, "toolCallId": f"c{n}"}},
            item("assistant", answer, promptLogs=[{"prompt": NOISE}]),
        ]
    return session_file(home, history)
