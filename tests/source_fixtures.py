"""One conversation, written as each program would write it, in that program's default place.

A writer takes (prompt, answer) pairs. In each exchange the assistant reads FILE, wherever the format has
tools. Text that must never be indexed holds the word NOISE, and images hold IMAGE.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from session_recall.model.transcript import Message, Session
from session_recall.sources import Reading, recognise
from session_recall.sources.formats import own_export
from session_recall.sources.io.places import app_data

ID = "0a1b2c3d-0000-4000-8000-00000000cafe"
START = 1_772_445_600
PROJECT = "/w/shop"
FILE = "/w/shop/cart.py"
OUTPUT = "p95 4s"
NOISE = "NOISE"
IMAGE = "iVBORw0KGgo" + "Ab9/" * 150
EXCHANGES = [
    ("why is checkout slow?", "The index is missing."),
    ("add it, café \u2028 连接池", "Added."),
    ("and deploy", "Deployed."),
]
WRITERS = {}


def writer(name):
    return lambda function: WRITERS.setdefault(name, function)


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def timed(exchanges):
    return [(n, START + 60 * n, prompt, answer) for n, (prompt, answer) in enumerate(exchanges)]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def as_lines(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode(
        errors="backslashreplace"
    )


def write_lines(path, lines):
    return write(path, as_lines(lines))


def append(path, *lines):
    with path.open("ab") as file:
        file.write(as_lines(lines))


def write_json(path, value):
    return write(path, json.dumps(value))


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            data = content if isinstance(content, bytes | str) else json.dumps(content)
            archive.writestr(zipfile.ZipInfo(name, (2026, 3, 2, 10, 0, 0)), data, zipfile.ZIP_DEFLATED)
    return path


def write_database(path, tables):
    """`tables` maps `name(columns)` to rows, which replace any that were there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = OFF")
        for table, rows in tables.items():
            name = table.partition("(")[0]
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            database.execute(f"DELETE FROM {name}")
            for row in rows:
                values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row]
                database.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", values)
    return path


def execute(path, sql, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(sql, values)


def read(path, reading=None):
    return list(recognise(path).read(path, reading or Reading()))


def following(reading, sessions=(), **options):
    """The next pass, with the cursor as it comes back from the archive."""
    stamps = {session.id: session.stamp for session in sessions}
    return Reading(json.loads(json.dumps(reading.cursor)), stamps, **options)


def said(session):
    return [m.text for m in session.messages if m.kind == "turn" and not m.undone]


def claude_line(uuid, parent, role, content, at=START, **fields):
    head = {"type": role, "uuid": uuid, "parentUuid": parent, "sessionId": ID, "timestamp": iso(at)}
    return {**head, "cwd": PROJECT, "message": {"role": role, "content": content, "model": "m"}, **fields}


def claude_lines(exchanges):
    lines = [{"type": "file-history-snapshot", "snapshot": {}}]
    image = {"type": "image", "source": {"type": "base64", "data": IMAGE}}
    for n, at, prompt, answer in timed(exchanges):
        call = {"type": "tool_use", "id": f"c{n}", "name": "Read", "input": {"file_path": FILE}}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": [text(OUTPUT), image]}
        asked = [text(f"<system-reminder>{NOISE}</system-reminder>\n{prompt}"), image]
        lines += [
            claude_line(f"u{n}", f"a{n - 1}" if n else None, "user", asked, at),
            claude_line(f"m{n}", f"u{n}", "user", NOISE, at, isMeta=True),
            claude_line(
                f"c{n}", f"m{n}", "assistant", [{"type": "thinking", "thinking": NOISE}, call], at + 1
            ),
            claude_line(f"r{n}", f"c{n}", "user", [result], at + 2, toolUseResult={"stdout": NOISE}),
            claude_line(f"a{n}", f"r{n}", "assistant", [text(answer)], at + 3),
        ]
    return lines


@writer("claude-code")
def claude_code(home, exchanges):
    return write_lines(home / f".claude/projects/-w-shop/{ID}.jsonl", claude_lines(exchanges))


@writer("claude-desktop")
def claude_desktop(home, exchanges):
    folder = app_data() / f"Claude/local-agent-mode-sessions/org/space/local_{ID}"
    write_json(folder.with_suffix(".json"), {"title": "Slow checkout", "userSelectedFolders": ["/w/chosen"]})
    return write_lines(folder / f".claude/projects/-sessions-x/{ID}.jsonl", claude_lines(exchanges))


def openai_messages(exchanges):
    messages = [{"role": "system", "content": NOISE, "timestamp": iso(START)}]
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
    for n, at, prompt, answer in timed(exchanges):
        call = {"id": f"c{n}", "function": {"name": "read_file", "arguments": json.dumps({"path": FILE})}}
        messages += [
            {"role": "user", "content": [text(prompt), image], "timestamp": iso(at)},
            {"role": "assistant", "content": None, "tool_calls": [call], "timestamp": iso(at + 1)},
            {"role": "tool", "content": OUTPUT, "tool_call_id": f"c{n}", "timestamp": iso(at + 2)},
            {"role": "assistant", "content": f"<think>{NOISE}</think>{answer}", "timestamp": iso(at + 3)},
        ]
    return messages


@writer("generic")
def generic(home, exchanges):
    return write_lines(home / "chat.jsonl", [{"title": "Slow checkout"}, *openai_messages(exchanges)])


HERMES_SESSIONS = (
    "sessions(id TEXT PRIMARY KEY, source, started_at, title, cwd, parent_session_id, ended_at, end_reason, "
    "model_config)"
)
HERMES_MESSAGES = (
    "messages(id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, timestamp, tool_calls, "
    "tool_call_id, active DEFAULT 1, compacted DEFAULT 0)"
)


@writer("hermes")
def hermes(home, exchanges):
    rows = []
    for m in openai_messages(exchanges):
        content = "\0json:" + json.dumps(m["content"]) if isinstance(m["content"], list) else m["content"]
        at = datetime.fromisoformat(m["timestamp"]).timestamp()
        rows.append((None, "s1", m["role"], content, at, m.get("tool_calls"), m.get("tool_call_id"), 1, 0))
    session = ("s1", "cli", START, "Slow checkout", PROJECT, None, None, None, None)
    return write_database(home / ".hermes/state.db", {HERMES_SESSIONS: [session], HERMES_MESSAGES: rows})


@writer("hermes-files")
def hermes_files(home, exchanges):
    head = {"session_id": "s1", "platform": "cli", "session_start": iso(START), "system_prompt": NOISE}
    return write_json(
        home / ".hermes/sessions/session_s1.json", {**head, "messages": openai_messages(exchanges)}
    )


def codex_line(kind, payload, at=START):
    return {"timestamp": iso(at), "type": kind, "payload": payload}


def codex_message(role, *parts):
    return {"type": "message", "role": role, "content": [text(part, "input_text") for part in parts]}


@writer("codex")
def codex(home, exchanges, **header):
    meta = {"id": ID, "cwd": PROJECT, "source": "cli", "base_instructions": {"text": NOISE}, **header}
    lines = [codex_line("session_meta", meta), codex_line("response_item", codex_message("developer", NOISE))]
    for n, at, prompt, answer in timed(exchanges):
        patch = f"*** Begin Patch\n*** Update File: {FILE}\n+x\n*** End Patch"
        output = json.dumps({"output": OUTPUT, "metadata": {"note": NOISE}})
        items = [
            codex_message("user", f"<environment_context>{NOISE}</environment_context>"),
            codex_message("user", f"# Context from my IDE\n{NOISE}\n## My request for Codex:\n{prompt}"),
            {"type": "reasoning", "summary": [text(NOISE)], "encrypted_content": IMAGE},
            {"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": f"c{n}"},
            {"type": "custom_tool_call_output", "call_id": f"c{n}", "output": output},
            codex_message("assistant", answer),
        ]
        lines += [codex_line("response_item", item, at) for item in items]
        lines.append(codex_line("event_msg", {"type": "agent_message", "message": answer}, at))
    return write_lines(home / f".codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-{ID}.jsonl", lines)


def gemini_line(key, kind, content, at=START, **fields):
    return {"id": key, "timestamp": iso(at), "type": kind, "content": content, **fields}


@writer("gemini")
def gemini(home, exchanges):
    context = gemini_line("x", "user", [{"text": f"<session_context>{NOISE}"}])
    lines = [
        {"sessionId": ID, "projectHash": "9f", "startTime": iso(START)},
        {"$set": {"messages": [context]}},
    ]
    for n, at, prompt, answer in timed(exchanges):
        response = {"functionResponse": {"name": "read_file", "response": {"output": OUTPUT}}}
        call = {"name": "read_file", "args": {"file_path": FILE}, "result": [response]}
        parts = [prompt, "--- Content from referenced files ---", NOISE, "--- End of content ---"]
        lines += [
            gemini_line(f"u{n}", "user", [{"text": part} for part in parts], at),
            gemini_line(f"c{n}", "gemini", "", at + 1, thoughts=[{"description": NOISE}]),
            gemini_line(f"c{n}", "gemini", "", at + 1, toolCalls=[call]),
            gemini_line(f"r{n}", "user", [response, {"inlineData": {"data": IMAGE}}], at + 2),
            gemini_line(f"a{n}", "gemini", answer, at + 3),
        ]
    write(home / ".gemini/tmp/shop/.project_root", PROJECT)
    return write_lines(home / ".gemini/tmp/shop/chats/session-2026-03-02T10-00-0a1b2c3d.jsonl", lines)


@writer("cursor")
def cursor(home, exchanges):
    bubbles = {}
    for n, at, prompt, answer in timed(exchanges):
        call = {"name": "read_file", "rawArgs": json.dumps({"target_file": FILE}), "result": OUTPUT}
        bubbles[f"u{n}"] = {"type": 1, "text": prompt, "richText": NOISE, "createdAt": iso(at)}
        bubbles[f"c{n}"] = {"type": 2, "text": "", "thinking": {"text": NOISE}, "toolFormerData": call}
        bubbles[f"a{n}"] = {"type": 2, "text": answer, "createdAt": iso(at + 3)}
    headers = [{"bubbleId": key} for key in [*bubbles, "lost"]]
    composer = {"name": "Slow checkout", "text": NOISE, "fullConversationHeadersOnly": headers}
    rows = [(f"bubbleId:{ID}:{key}", bubble) for key, bubble in sorted(bubbles.items())]
    rows += [("composerData:draft", None), (f"composerData:{ID}", composer)]
    listed = {"allComposers": [{"composerId": ID, "workspaceIdentifier": {"uri": {"fsPath": PROJECT}}}]}
    tables = {
        "cursorDiskKV(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)": rows,
        "ItemTable(key, value)": [("cursorAuth/accessToken", NOISE), ("composer.composerHeaders", listed)],
    }
    return write_database(app_data() / "Cursor/User/globalStorage/state.vscdb", tables)


@writer("cursor-transcripts")
def cursor_transcripts(home, exchanges):
    lines = []
    for prompt, answer in exchanges:
        call = {"type": "tool_use", "name": "Read", "input": {"path": FILE}}
        lines += [
            {"role": "user", "message": {"content": [text(f"{NOISE}<user_query>\n{prompt}\n</user_query>")]}},
            {"role": "assistant", "message": {"content": [text("[REDACTED]"), call]}},
            {"role": "assistant", "message": {"content": [text(answer)]}},
            {"type": "turn_ended"},
        ]
    return write_lines(home / f".cursor/projects/w-shop/agent-transcripts/{ID}/{ID}.jsonl", lines)


def protobuf(*fields):
    """Encode (number, bytes) pairs, each of fewer than 128 bytes."""
    return b"".join(bytes([number << 3 | 2, len(value)]) + value for number, value in fields)


def cursor_cli_messages(exchanges):
    messages = [{"role": "system", "content": NOISE}, {"role": "user", "content": f"<user_info>{NOISE}"}]
    for n, _, prompt, answer in timed(exchanges):
        call = {"toolCallId": f"c{n}", "toolName": "Read"}
        asked = [text(NOISE, "reasoning"), {"type": "tool-call", **call, "args": {"path": FILE}}]
        messages += [
            {"role": "user", "content": [text(f"{NOISE}<user_query>\n{prompt}\n</user_query>")]},
            {"role": "assistant", "content": asked},
            {"role": "tool", "content": [{"type": "tool-result", **call, "result": OUTPUT}]},
            {"role": "assistant", "content": [text(answer)]},
        ]
    return messages


def write_cursor_cli(home, blobs, state):
    details = {"agentId": ID, "latestRootBlobId": "00", "name": "New Agent", "createdAt": START * 1000}
    tables = {
        "meta(key, value)": [("0", json.dumps(details).encode().hex())],
        "blobs(id PRIMARY KEY, data)": [("00", state), *((key.hex(), blob) for key, blob in blobs.items())],
    }
    return write_database(home / f".cursor/chats/f00d/{ID}/store.db", tables)


@writer("cursor-cli")
def cursor_cli(home, exchanges):
    blobs = {b"m%d" % n: message for n, message in enumerate(cursor_cli_messages(exchanges))}
    mode = b"\x50\x01"
    state = protobuf(*((1, key) for key in blobs), (9, f"file://{PROJECT}".encode())) + mode
    return write_cursor_cli(home, blobs, state)


@writer("vscode")
def vscode(home, exchanges):
    lines = [{"kind": 0, "v": {"sessionId": ID, "requests": [], "inputState": {"inputText": NOISE}}}]
    for n, at, prompt, answer in timed(exchanges):
        request = {"timestamp": at * 1000, "message": {"text": prompt}, "response": [{"value": NOISE}]}
        parts = [
            {"kind": "thinking", "value": NOISE},
            {"kind": "toolInvocationSerialized"},
            {"value": answer},
        ]
        call = {"id": "c", "name": "read_file", "arguments": json.dumps({"filePath": FILE})}
        metadata = {
            "renderedUserMessage": [text(NOISE)],
            "toolCallRounds": [{"response": answer, "toolCalls": [call]}],
            "toolCallResults": {"c": {"content": [{"value": {"node": {"children": [{"text": OUTPUT}]}}}]}},
        }
        lines += [
            {"kind": 2, "k": ["requests"], "v": [request]},
            {"kind": 2, "k": ["requests", n, "response"], "v": parts, "i": 0},
            {"kind": 1, "k": ["requests", n, "result"], "v": {"metadata": metadata}},
        ]
    folder = app_data() / "Code/User/workspaceStorage/abc"
    write_json(folder / "workspace.json", {"folder": f"file://{PROJECT}"})
    return write_lines(folder / f"chatSessions/{ID}.jsonl", lines)


def copilot_event(kind, data, at=START, **fields):
    return {"type": kind, "timestamp": iso(at), "data": data, **fields}


@writer("copilot-cli")
def copilot_cli(home, exchanges):
    lines = [copilot_event("session.start", {"sessionId": ID, "context": {"cwd": PROJECT}})]
    for n, at, prompt, answer in timed(exchanges):
        call = {"toolCallId": f"c{n}", "name": "view", "toolName": "view", "arguments": {"path": FILE}}
        result = {"toolCallId": f"c{n}", "result": {"content": OUTPUT, "detailedContent": NOISE}}
        lines += [
            copilot_event("system.message", {"content": NOISE}, at),
            copilot_event("user.message", {"content": prompt, "transformedContent": NOISE}, at),
            copilot_event("user.message", {"content": NOISE, "source": "skill-review"}, at),
            copilot_event("assistant.message", {"reasoningText": NOISE, "toolRequests": [call]}, at),
            copilot_event("tool.execution_start", call, at),
            copilot_event("tool.execution_complete", result, at),
            copilot_event("assistant.message", {"content": answer}, at),
        ]
    return write_lines(home / f".copilot/session-state/{ID}/events.jsonl", lines)


def opencode_turns(exchanges):
    for n, at, prompt, answer in timed(exchanges):
        call = {"type": "tool", "tool": "read", "state": {"input": {"filePath": FILE}, "output": OUTPUT}}
        asked = [text(prompt), {**text(NOISE), "synthetic": True}, {"type": "file", "url": IMAGE}]
        yield {"id": f"m{n}a", "role": "user", "time": {"created": at * 1000}, "summary": {}}, asked
        replied = [text(NOISE, "reasoning"), call, text(answer)]
        yield {"id": f"m{n}b", "role": "assistant", "time": {"created": at * 1000 + 1}}, replied


@writer("opencode")
def opencode(home, exchanges):
    turns, now = list(opencode_turns(exchanges)), START * 1000 + len(json.dumps(exchanges))
    tables = {
        "session(id, parent_id, directory, title, revert, time_created, time_updated)": [
            ("ses_1", None, PROJECT, "New session - 2026-03-02T10:00:00Z", None, START * 1000, now)
        ],
        "message(id, session_id, time_created, time_updated, data)": [
            (info["id"], "ses_1", info["time"]["created"], now, info) for info, _ in turns
        ],
        "part(id, message_id, session_id, time_updated, data)": [
            (f"{info['id']}{n}", info["id"], "ses_1", now, part)
            for info, parts in turns
            for n, part in enumerate(parts)
        ],
        "credential(value)": [(NOISE,)],
    }
    return write_database(home / ".local/share/opencode/opencode.db", tables)


@writer("opencode-files")
def opencode_files(home, exchanges):
    storage = home / ".local/share/opencode/storage"
    for stale in storage.glob("message/*/*.json"):
        stale.unlink()
    for info, parts in opencode_turns(exchanges):
        write_json(storage / f"message/ses_1/{info['id']}.json", info)
        for n, part in enumerate(parts):
            write_json(storage / f"part/{info['id']}/prt_{n}.json", part)
    head = {"id": "ses_1", "projectID": "p", "directory": PROJECT, "time": {"created": START * 1000}}
    return write_json(storage / "session/p/ses_1.json", head)


@writer("cline")
def cline(home, exchanges):
    turns = []
    for n, at, prompt, answer in timed(exchanges):
        asked = f'<user_input mode="act"><mode_notice>{NOISE}</mode_notice>{prompt}</user_input>'
        call = {"type": "tool_use", "id": f"c{n}", "name": "read_files", "input": {"files": [{"path": FILE}]}}
        turns += [
            {"role": "user", "content": [text(asked)]},
            {"role": "assistant", "content": [text(NOISE, "thinking"), call], "ts": at * 1000},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"c{n}", "content": OUTPUT}]},
            {"role": "assistant", "content": [text(answer)], "ts": at * 1000},
        ]
    folder = home / ".cline/data/sessions/s1"
    write_json(folder / "s1.json", {"cwd": PROJECT, "metadata": {"title": "Slow checkout"}})
    whole = {"version": 1, "sessionId": "s1", "agent": "lead", "system_prompt": NOISE, "messages": turns}
    return write_json(folder / "s1.messages.json", whole)


@writer("cline-tasks")
def cline_tasks(home, exchanges):
    turns, panel = [], []
    details = text(f"<environment_details>{NOISE}</environment_details>")
    for n, at, prompt, answer in timed(exchanges):
        feedback = [text("[attempt_completion] Result:"), text(f"{NOISE}\n<feedback>\n{prompt}\n</feedback>")]
        call = f"<thinking>{NOISE}</thinking>\n<read_file>\n<path>{FILE}</path>\n</read_file>"
        done = f"<attempt_completion>\n<result>\n{answer}\n</result>\n</attempt_completion>"
        turns += [
            {
                "role": "user",
                "content": [*(feedback if n else [text(f"<task>\n{prompt}\n</task>")]), details],
            },
            {"role": "assistant", "content": [text(call)]},
            {"role": "user", "content": [text(f"[read_file for '{FILE}'] Result:"), text(OUTPUT), details]},
            {"role": "assistant", "content": [text(done)]},
        ]
        panel += [{"ts": (at + step) * 1000, "type": "say", "say": "api_req_started"} for step in (0, 2)]
    store = app_data() / "Code/User/globalStorage/saoudrizwan.claude-dev"
    write_json(store / "state/taskHistory.json", [{"id": f"{START}000", "cwdOnTaskInitialization": PROJECT}])
    write_json(store / f"tasks/{START}000/ui_messages.json", panel)
    return write_json(store / f"tasks/{START}000/api_conversation_history.json", turns)


def pi_entry(key, parent, role, content, at=START, **fields):
    message = {"role": role, "content": content, **fields}
    return {"type": "message", "id": key, "parentId": parent, "timestamp": iso(at), "message": message}


def pi_entries(exchanges, heading=""):
    lines = [{"type": "session", "version": 3, "id": ID, "timestamp": iso(START), "cwd": PROJECT}]
    for n, at, prompt, answer in timed(exchanges):
        call = {"type": "toolCall", "id": f"c{n}", "name": "read", "arguments": {"path": FILE}}
        output = [text(OUTPUT), {"type": "image", "data": IMAGE}]
        lines += [
            pi_entry(f"u{n}", f"a{n - 1}" if n else None, "user", heading + prompt, at),
            pi_entry(f"h{n}", f"u{n}", "custom", NOISE, at),
            pi_entry(f"c{n}", f"h{n}", "assistant", [{"type": "thinking", "thinking": NOISE}, call], at),
            pi_entry(f"r{n}", f"c{n}", "toolResult", output, at, toolCallId=f"c{n}"),
            pi_entry(f"a{n}", f"r{n}", "assistant", [text(answer)], at),
        ]
    return lines


@writer("pi")
def pi(home, exchanges):
    path = home / f".pi/agent/sessions/--w-shop--/2026-03-02T10-00-00-000Z_{ID}.jsonl"
    return write_lines(path, pi_entries(exchanges))


SENDER = f'Sender (untrusted metadata):\n```json\n{{"name": "{NOISE}"}}\n```\n\n'


@writer("openclaw-files")
def openclaw_files(home, exchanges):
    folder = home / ".openclaw/agents/main/sessions"
    write_json(folder / "sessions.json", {"agent:main:telegram:1": {"sessionId": ID}})
    write_lines(folder / f"{ID}.checkpoint.1.jsonl", pi_entries(exchanges))
    return write_lines(folder / f"{ID}.jsonl", pi_entries(exchanges, SENDER))


@writer("openclaw")
def openclaw(home, exchanges):
    tables = {
        "transcript_events(session_id, seq, event_json)": [
            (ID, seq, entry) for seq, entry in enumerate(pi_entries(exchanges, SENDER))
        ],
        "session_windows(session_id, session_key, previous_session_id, reason, display_name)": [
            (ID, "agent:main:main", "earlier", "compaction", "Slow checkout")
        ],
    }
    return write_database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite", tables)


@writer("aider")
def aider(home, exchanges):
    lines = ["", "# aider chat started at 2026-03-02 10:00:00", "", f"> aider --api-key {NOISE}  "]
    lines += ["> Model: gpt-x with diff edit format  "]
    for prompt, answer in exchanges:
        lines += ["", f"#### {prompt}  ", f"> Added {FILE} to the chat.  ", f"> {OUTPUT}  ", ""]
        lines += [
            f"<thinking-content-7b>\n{NOISE}\n</thinking-content-7b>",
            answer,
            "",
            f"> Tokens: {NOISE}  ",
        ]
    return write(home / "shop/.aider.chat.history.md", "\n".join(lines) + "\n")


@writer("claude-ai")
def claude_ai(home, exchanges):
    turns = []
    for n, at, prompt, answer in timed(exchanges):
        blocks = [
            {"type": "thinking", "thinking": NOISE},
            {"type": "tool_use", "name": "view", "input": {"path": FILE}},
            {"type": "tool_result", "name": "view", "content": [text(OUTPUT)]},
            text(answer),
        ]
        turns += [
            {"uuid": f"u{n}", "sender": "human", "created_at": iso(at), "text": prompt, "content": []},
            {
                "uuid": f"a{n}",
                "sender": "assistant",
                "created_at": iso(at),
                "text": f"{NOISE} {answer}",
                "content": blocks,
            },
        ]
    shell = {"uuid": "shell", "name": "", "chat_messages": [{"sender": "human", "text": ""}]}
    chat = {"uuid": ID, "name": "Slow checkout", "chat_messages": turns}
    return write_json(home / "Downloads/claude/conversations.json", [shell, chat])


def chatgpt_turn(role, *parts, kind="text", at=START, name=None, **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"author": {"role": role, "name": name}, "create_time": at, "content": content, **fields}


def chatgpt_chat(exchanges, chat_id=ID):
    turns = [None, chatgpt_turn("user", NOISE, kind="user_editable_context"), chatgpt_turn("system", NOISE)]
    for _, at, prompt, answer in timed(exchanges):
        turns += [
            chatgpt_turn("user", {"asset_pointer": IMAGE}, prompt, kind="multimodal_text", at=at),
            chatgpt_turn("assistant", json.dumps({"path": FILE}), at=at, recipient="viewer"),
            chatgpt_turn("tool", OUTPUT, at=at, name="viewer"),
            chatgpt_turn("assistant", f"{answer}\ue200cite\ue202{NOISE}\ue201【3†{NOISE}】", at=at),
        ]
    nodes = {f"n{n}": {"parent": f"n{n - 1}" if n else None, "message": turn} for n, turn in enumerate(turns)}
    mapping = dict(reversed(nodes.items()))
    return {"id": chat_id, "title": "Slow checkout", "current_node": f"n{len(turns) - 1}", "mapping": mapping}


@writer("chatgpt")
def chatgpt(home, exchanges):
    return write_json(home / "Downloads/chatgpt/conversations.json", [chatgpt_chat(exchanges)])


@writer("zip")
def zipped(home, exchanges):
    members = {"export/conversations-000.json": [chatgpt_chat(exchanges)], "user.json": {"email": NOISE}}
    return write_zip(home / "Downloads/export.zip", members)


@writer("session-recall")
def exported(home, exchanges):
    session = Session(ID, "codex", project=PROJECT)
    for _, at, prompt, answer in timed(exchanges):
        session.messages += [
            Message("user", prompt, at),
            Message("tool", FILE, at, "call", "read", (FILE,)),
            Message("tool", OUTPUT, at, "result", "read"),
            Message("assistant", answer, at),
        ]
    return write(home / "backup.jsonl", b"".join(own_export.lines(session)))


# The other writers have a file each, and use the helpers above.
for module in iter_modules([str(Path(__file__).with_name("writers"))]):
    import_module(f"writers.{module.name}")
