"""A conversation as Qwen Code writes it."""

import source_fixtures as base


def qwen_record(uuid, parent, kind, *parts, at=base.START, **fields):
    head = {"uuid": uuid, "parentUuid": parent, "sessionId": base.ID, "timestamp": base.iso(at)}
    message = (
        {"message": {"role": "model" if kind == "assistant" else "user", "parts": parts}} if parts else {}
    )
    return {**head, "type": kind, "cwd": base.PROJECT, **message, **fields}


@base.writer("qwen")
def qwen(home, exchanges):
    lines = []
    files = [{"text": "\n--- Content from referenced files ---"}, {"text": base.NOISE}]
    for n, at, prompt, answer in base.timed(exchanges):
        call = {"functionCall": {"id": f"c{n}", "name": "read_file", "args": {"file_path": base.FILE}}}
        result = {"functionResponse": {"id": f"c{n}", "response": {"output": base.OUTPUT}}}
        lines += [
            qwen_record(f"u{n}", f"a{n - 1}" if n else None, "user", {"text": prompt}, *files, at=at),
            qwen_record(f"n{n}", f"u{n}", "user", {"text": base.NOISE}, at=at, subtype="notification"),
            qwen_record(
                f"c{n}", f"n{n}", "assistant", {"text": base.NOISE, "thought": True}, call, at=at + 1
            ),
            qwen_record(
                f"r{n}", f"c{n}", "tool_result", result, {"inlineData": {"data": base.IMAGE}}, at=at + 2
            ),
            qwen_record(f"a{n}", f"r{n}", "assistant", {"text": answer}, at=at + 3, model="m"),
        ]
    return base.write_lines(home / f".qwen/projects/-w-shop/chats/{base.ID}.jsonl", lines)
