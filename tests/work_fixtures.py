"""One stretch of work, in each program's own tools and with its own signs of failure.

The agent edits FILE, fails to edit MISSED, runs tests that fail, and commits. No failure's text says
that it is one, unless the text is where the program notes it.
"""

import json
from typing import NamedTuple

import source_fixtures as base
from source_fixtures import FILE, ID, PROJECT, START, iso, text, write_json, write_lines
from writers import (
    antigravity,
    continue_dev,
    crush,
    goose,
    grok,
    kimi,
    kimi_cli,
    kiro,
    openhands,
    qwen,
    vibe,
    zed,
)

PROMPT = "mend the cart"
MISSED = "/w/shop/tax.py"
TESTS, TESTS_OUTPUT = "pytest -k 'cart and total'", "total is 3, not 4"
COMMIT, HASH = "git commit -am 'Mend the cart'", "4f9c2ab"
BRANCH, REMOTE = "mend-cart", "https://git.example/me/shop"
WORK = {}


class Step(NamedTuple):
    id: str
    path: str | None
    command: str | None
    output: str
    code: int = 0

    def call(self, edit, path_key, shell, command_key="command", **more):
        """Return the tool's name and arguments. `more` are the other arguments of an edit."""
        return (edit, {**more, path_key: self.path}) if self.path else (shell, {command_key: self.command})

    @property
    def missed(self):
        return self.path == MISSED

    @property
    def exited(self):
        return bool(self.command and self.code)


STEPS = [
    Step("c1", FILE, None, "Saved."),
    Step("c2", MISSED, None, "", 1),
    Step("c3", None, TESTS, TESTS_OUTPUT, 1),
    Step("c4", None, COMMIT, f"[{BRANCH} {HASH}] Mend the cart\n 1 file changed, 1 insertion(+)"),
]


def work(*names):
    def register(function):
        WORK.update(dict.fromkeys(names, function))

    return register


def openai_call(step, name, arguments):
    return {"id": step.id, "function": {"name": name, "arguments": json.dumps(arguments)}}


def blocks(step, name, arguments, output, **result):
    call = {"type": "tool_use", "id": step.id, "name": name, "input": arguments}
    return [call], [{"type": "tool_result", "tool_use_id": step.id, "content": output, **result}]


@work("claude-code", "claude-desktop")
def claude(home, name):
    turns = [("user", PROMPT)]
    for step in STEPS:
        call, result = blocks(
            step, *step.call("Edit", "file_path", "Bash"), step.output, is_error=bool(step.code)
        )
        turns += [("assistant", call), ("user", result)]
    lines = [base.claude_line(f"n{n}", f"n{n - 1}", *turn, gitBranch=BRANCH) for n, turn in enumerate(turns)]
    return write_lines(base.WRITERS[name](home, []), lines)


@work("codex")
def codex(home, name):
    path = base.codex(home, [], git={"branch": BRANCH, "repository_url": REMOTE})
    items = [base.codex_message("user", PROMPT)]
    for step in STEPS:
        if step.path:
            patch = f"*** Begin Patch\n*** Update File: {step.path}\n+x\n*** End Patch"
            call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
            output = json.dumps({"output": step.output, "metadata": {"exit_code": step.code}})
        else:
            call = {
                "type": "function_call",
                "name": "exec_command",
                "arguments": json.dumps({"cmd": step.command}),
            }
            output = f"Chunk ID: 1\nProcess exited with code {step.code}\nOutput:\n{step.output}"
        items += [
            {**call, "call_id": step.id},
            {"type": f"{call['type']}_output", "call_id": step.id, "output": output},
        ]
    base.append(path, *(base.codex_line("response_item", item) for item in items))
    return path


def gemini_response(step, tool):
    response = {"output": f"Output: {step.output}\nExit Code: {step.code}" if step.command else step.output}
    return {"functionResponse": {"id": step.id, "name": tool, "response": response}}


@work("gemini")
def gemini(home, name):
    calls, path = [], base.gemini(home, [])
    for step in STEPS:
        tool, arguments = step.call("replace", "file_path", "run_shell_command")
        status = "cancelled" if step.missed else "success"
        calls.append(
            {
                "id": step.id,
                "name": tool,
                "args": arguments,
                "status": status,
                "result": [gemini_response(step, tool)],
            }
        )
    base.append(
        path, base.gemini_line("u", "user", PROMPT), base.gemini_line("a", "gemini", "", toolCalls=calls)
    )
    return path


@work("qwen")
def qwen_code(home, name):
    lines = [qwen.qwen_record("u", None, "user", {"text": PROMPT}, gitBranch=BRANCH)]
    for step in STEPS:
        tool, arguments = step.call("edit", "file_path", "run_shell_command")
        call, ending = (
            {"functionCall": {"id": step.id, "name": tool, "args": arguments}},
            {"status": "error" if step.missed else "success"},
        )
        lines += [
            qwen.qwen_record(step.id, lines[-1]["uuid"], "assistant", call),
            qwen.qwen_record(
                f"r{step.id}", step.id, "tool_result", gemini_response(step, tool), toolCallResult=ending
            ),
        ]
    return write_lines(qwen.qwen(home, []), lines)


def cursor_store(home, bubbles, **composer):
    headers = [{"bubbleId": f"b{n}"} for n in range(len(bubbles))]
    rows = [(f"bubbleId:{ID}:b{n}", {"bubbleId": f"b{n}", **bubble}) for n, bubble in enumerate(bubbles)]
    rows.append(
        (f"messageRequestContext:{ID}:b0", {"gitStatusRaw": f"On branch {BRANCH}\nnothing to commit"})
    )
    rows.append((f"composerData:{ID}", {"fullConversationHeadersOnly": headers, **composer}))
    return base.write_database(base.cursor(home, []), {"cursorDiskKV(key, value)": rows})


@work("cursor")
def cursor(home, name):
    bubbles = [{"type": 1, "text": PROMPT}]
    for step in STEPS:
        tool, arguments = step.call("search_replace", "file_path", "run_terminal_cmd")
        result = {"output": step.output, "exitCodeV2": step.code} if step.command else {}
        call = {
            "toolCallId": step.id,
            "name": tool,
            "rawArgs": json.dumps(arguments),
            "result": json.dumps(result),
        }
        bubbles.append(
            {"type": 2, "toolFormerData": {**call, "userDecision": "rejected" if step.missed else "accepted"}}
        )
    return cursor_store(home, bubbles)


@work("cursor-cli")
def cursor_cli(home, name):
    turns = [{"role": "user", "content": PROMPT}]
    for step in STEPS:
        tool, arguments = step.call("StrReplace", "path", "Shell")
        call = {"toolCallId": step.id, "toolName": tool}
        output = (
            f"Exit code: {step.code}\n\nCommand output:\n\n```\n{step.output}\n```"
            if step.command
            else step.output
        )
        turns += [
            {"role": "assistant", "content": [{"type": "tool-call", **call, "args": arguments}]},
            {
                "role": "tool",
                "content": [{"type": "tool-result", **call, "result": output}],
                "providerOptions": {"cursor": {"highLevelToolCallResult": {"isError": step.missed}}},
            },
        ]
    blobs = {b"m%d" % n: turn for n, turn in enumerate(turns)}
    return base.write_cursor_cli(home, blobs, base.protobuf(*((1, key) for key in blobs)))


@work("vscode")
def vscode(home, name):
    parts, calls = [], []
    for step in STEPS:
        tool, arguments = step.call("replace_string_in_file", "filePath", "run_in_terminal")
        calls.append({"id": step.id, "name": tool, "arguments": json.dumps(arguments)})
        state = {"terminalCommandState": {"exitCode": step.code}} if step.command else {}
        parts.append(
            {
                "kind": "toolInvocationSerialized",
                "isConfirmed": {"type": 5 if step.missed else 1},
                "toolSpecificData": state,
            }
        )
        if step.path == FILE:
            parts.append({"kind": "textEditGroup", "uri": {"fsPath": FILE}})
    results = {step.id: {"content": [{"value": step.output}]} for step in STEPS}
    metadata = {"toolCallRounds": [{"toolCalls": calls}], "toolCallResults": results}
    request = {"message": {"text": PROMPT}, "response": parts, "result": {"metadata": metadata}}
    return write_json(base.vscode(home, []), {"sessionId": ID, "requests": [request]})


@work("copilot-cli")
def copilot_cli(home, name):
    context = {"branch": BRANCH, "repository": "me/shop", "repositoryHost": "git.example"}
    events = [("session.start", {"sessionId": ID, "context": context}), ("user.message", {"content": PROMPT})]
    for step in STEPS:
        tool, arguments = step.call("edit", "path", "bash")
        output = (
            f"{step.output}\n<shellId: 0 completed with exit code {step.code}>"
            if step.command
            else step.output
        )
        events += [
            ("tool.execution_start", {"toolCallId": step.id, "toolName": tool, "arguments": arguments}),
            (
                "tool.execution_complete",
                {"toolCallId": step.id, "success": not step.missed, "result": {"content": output}},
            ),
        ]
    return write_lines(base.copilot_cli(home, []), [base.copilot_event(*event) for event in events])


@work("opencode", "kilo", "opencode-files")
def opencode(home, name):
    parts = []
    for step in STEPS:
        tool, arguments = step.call("edit", "filePath", "bash")
        state = {"status": "error" if step.missed else "completed", "input": arguments, "output": step.output}
        metadata = {"exit": step.code} if step.command else {}
        parts.append(
            {"type": "tool", "callID": step.id, "tool": tool, "state": {**state, "metadata": metadata}}
        )
    path = base.WRITERS[name](home, [(PROMPT, "Done.")])
    for n, part in enumerate(parts):
        if name == "opencode-files":
            write_json(path.parents[2] / f"part/m0b/prt_1{n}.json", part)
        else:
            base.execute(
                path, "INSERT INTO part VALUES (?, 'm0b', 'ses_1', 1, ?)", f"m0b1{n}", json.dumps(part)
            )
    return path


@work("cline")
def cline(home, name):
    turns, path = [{"role": "user", "content": PROMPT}], base.cline(home, [])
    for step in STEPS:
        report = {
            "query": step.command or f"edit:{step.path}",
            "result": step.output,
            "success": not step.code,
        }
        if step.path:
            call, result = blocks(step, "editor", {"path": step.path, "new_text": "x"}, json.dumps(report))
        else:
            call, result = blocks(step, "run_commands", {"commands": [step.command]}, [report])
        turns += [{"role": "assistant", "content": call}, {"role": "user", "content": result}]
    write_json(path.with_name("s1.json"), {"metadata": {"git": {"branch": BRANCH, "url": REMOTE}}})
    return write_json(path, {"version": 1, "sessionId": "s1", "messages": turns})


@work("cline-tasks")
def cline_tasks(home, name):
    turns = [{"role": "user", "content": f"<task>{PROMPT}</task>"}]
    for step in STEPS:
        tool, arguments = step.call("replace_in_file", "path", "execute_command")
        ((key, value),) = arguments.items()
        ending = (
            "Command execution was not successful, inspect the cause.\nExit code: 1"
            if step.code
            else "Exit code: 0"
        )
        output = f"Command executed in terminal within working directory '{PROJECT}'. {ending}\nOutput:\n{step.output}"
        output = output if step.command else step.output or "The user denied this operation."
        turns += [
            {"role": "assistant", "content": f"<{tool}>\n<{key}>{value}</{key}>\n</{tool}>"},
            {"role": "user", "content": [text(f"[{tool} for '{value}'] Result:"), text(output)]},
        ]
    return write_json(base.cline_tasks(home, []), turns)


@work("pi", "openclaw-files", "openclaw")
def pi(home, name):
    entries = [*base.pi_entries([]), base.pi_entry("u", None, "user", PROMPT)]
    for step in STEPS:
        tool, arguments = step.call("edit", "path", "bash" if name == "pi" else "exec")
        call = {"type": "toolCall", "id": step.id, "name": tool, "arguments": arguments}
        ending = {"details": {"exitCode": step.code}} if tool == "exec" else {"isError": bool(step.code)}
        entries += [
            base.pi_entry(step.id, entries[-1]["id"], "assistant", [call]),
            base.pi_entry(
                f"r{step.id}", step.id, "toolResult", [text(step.output)], toolCallId=step.id, **ending
            ),
        ]
    path = base.WRITERS[name](home, [])
    if name != "openclaw":
        return write_lines(path, entries)
    return base.write_database(
        path, {"transcript_events(x)": [(ID, n, entry) for n, entry in enumerate(entries)]}
    )


@work("hermes", "hermes-files")
def hermes(home, name):
    turns, path = [{"role": "user", "content": PROMPT}], base.WRITERS[name](home, [])
    for step in STEPS:
        output = (
            {"output": step.output, "exit_code": step.code} if step.command else {"success": not step.code}
        )
        turns += [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [openai_call(step, *step.call("patch", "path", "terminal"))],
            },
            {"role": "tool", "content": json.dumps(output), "tool_call_id": step.id},
        ]
    if name == "hermes-files":
        return write_json(
            path, {"session_id": "s1", "session_start": iso(START), "git_branch": BRANCH, "messages": turns}
        )
    base.execute(path, f"ALTER TABLE sessions ADD git_branch DEFAULT '{BRANCH}'")
    rows = [
        (None, "s1", t["role"], t["content"], START, t.get("tool_calls"), t.get("tool_call_id"), 1, 0)
        for t in turns
    ]
    return base.write_database(path, {base.HERMES_MESSAGES: rows})


@work("generic")
def generic(home, name):
    turns = [{"role": "user", "content": PROMPT}]
    for step in STEPS:
        turns += [
            {
                "role": "assistant",
                "tool_calls": [openai_call(step, *step.call("write_file", "path", "shell"))],
            },
            {"role": "tool", "content": step.output, "tool_call_id": step.id, "is_error": bool(step.code)},
        ]
    return write_lines(base.generic(home, []), turns)


@work("claude-ai")
def claude_ai(home, name):
    content = []
    for step in STEPS:
        call, result = blocks(
            step, *step.call("str_replace", "path", "bash_tool"), step.output, is_error=bool(step.code)
        )
        content += call + result
    turns = [{"sender": "human", "text": PROMPT}, {"sender": "assistant", "content": content}]
    return write_json(base.claude_ai(home, []), [{"uuid": ID, "chat_messages": turns}])


@work("antigravity")
def antigravity_cli(home, name):
    calls, results = [], []
    for n, step in enumerate(STEPS, 2):
        tool, arguments = step.call("replace_file_content", "TargetFile", "run_command", "CommandLine")
        calls.append({"name": tool, "args": {key: json.dumps(value) for key, value in arguments.items()}})
        ending = "failed with exit code: 1" if step.code else "completed successfully."
        output = f"\t\tThe command {ending}\n\t\tOutput:\n\t\t{step.output}" if step.command else step.output
        kind = "RUN_COMMAND" if step.command else "ERROR_MESSAGE" if step.missed else "CODE_ACTION"
        results.append(antigravity.step(n, kind, output))
    steps = [
        antigravity.step(0, "USER_INPUT", PROMPT),
        antigravity.step(1, "PLANNER_RESPONSE", tool_calls=calls),
    ]
    return write_lines(antigravity.antigravity(home, []), steps + results)


@work("continue")
def continue_session(home, name):
    states = [
        {
            "toolCallId": step.id,
            "toolCall": openai_call(
                step, *step.call("single_find_and_replace", "filepath", "run_terminal_command")
            ),
            "status": "canceled" if step.missed else "done",
            "output": [
                {"content": step.output, "status": "Command failed with exit code 1" if step.exited else None}
            ],
        }
        for step in STEPS
    ]
    history = [continue_dev.item("user", PROMPT), continue_dev.item("assistant", "", toolCallStates=states)]
    return continue_dev.session_file(home, history)


@work("crush")
def crush_session(home, name):
    rows = [crush.row("user", crush.part("text", text=PROMPT))]
    for step in STEPS:
        tool, arguments = step.call("multiedit", "file_path", "bash")
        output = f"{step.output}\nExit code 1\n\n<cwd>{PROJECT}</cwd>" if step.exited else step.output
        rows += [
            crush.row(
                "assistant", crush.part("tool_call", id=step.id, name=tool, input=json.dumps(arguments))
            ),
            crush.row(
                "tool",
                crush.part(
                    "tool_result", tool_call_id=step.id, name=tool, content=output, is_error=step.missed
                ),
            ),
        ]
    return crush.database(home, rows)


@work("goose")
def goose_session(home, name):
    rows = [goose.row("user", text(PROMPT))]
    for step in STEPS:
        tool, arguments = step.call(
            "developer__text_editor", "path", "developer__shell", command="str_replace"
        )
        value = {"content": [text(step.output)], "isError": step.exited}
        result = (
            {"status": "error", "error": "no match"} if step.missed else {"status": "success", "value": value}
        )
        call = {"status": "success", "value": {"name": tool, "arguments": arguments}}
        rows += [
            goose.row("assistant", {"type": "toolRequest", "id": step.id, "toolCall": call}),
            goose.row("user", {"type": "toolResponse", "id": step.id, "toolResult": result}),
        ]
    return goose.database(home, rows)


@work("grok")
def grok_build(home, name):
    lines, path = [grok.prompt_chunk(PROMPT, 0)], grok.grok(home, [])
    for step in STEPS:
        tool, arguments = step.call("search_replace", "file_path", "run_terminal_command")
        ending = {
            "status": "failed" if step.missed else "completed",
            "rawOutput": {"exit_code": step.code} if step.command else {},
        }
        lines += [
            grok.update("tool_call", toolCallId=step.id, title=tool, rawInput=arguments),
            grok.update(
                "tool_call_update", toolCallId=step.id, content=[{"content": text(step.output)}], **ending
            ),
        ]
    write_json(path.with_name("summary.json"), {"head_branch": BRANCH, "git_remotes": [REMOTE]})
    return write_lines(path, lines)


@work("kimi")
def kimi_code(home, name):
    path = kimi.kimi(home, [])
    base.append(path, kimi.user_message(PROMPT))
    for step in STEPS:
        tool, arguments = step.call("Edit", "path", "Bash")
        result = {"output": step.output, "isError": bool(step.code)}
        base.append(path, kimi.loop_event("tool.call", toolCallId=step.id, name=tool, args=arguments))
        base.append(path, kimi.loop_event("tool.result", toolCallId=step.id, result=result))
    return path


@work("kimi-cli")
def kimi_cli_session(home, name):
    lines = [kimi_cli.event("TurnBegin", {"user_input": PROMPT})]
    for step in STEPS:
        returned = {"output": step.output, "is_error": bool(step.code)}
        lines += [
            kimi_cli.event("ToolCall", openai_call(step, *step.call("StrReplaceFile", "path", "Shell"))),
            kimi_cli.event("ToolResult", {"tool_call_id": step.id, "return_value": returned}),
        ]
    return write_lines(kimi_cli.kimi_cli(home, []), lines)


@work("kiro")
def kiro_cli(home, name):
    lines = [kiro.entry("Prompt", kiro.block("text", PROMPT))]
    for step in STEPS:
        tool, arguments = step.call("write", "path", "shell", command="create")
        ran = kiro.block("json", {"exit_status": f"exit status: {step.code}", "stdout": step.output})
        result = {
            "content": [ran if step.command else kiro.block("text", step.output)],
            "status": "error" if step.missed else "success",
        }
        lines += [
            kiro.entry(
                "AssistantMessage",
                kiro.block("toolUse", {"toolUseId": step.id, "name": tool, "input": arguments}),
            ),
            kiro.entry("ToolResults", kiro.block("toolResult", {"toolUseId": step.id, **result})),
        ]
    return write_lines(kiro.kiro(home, []), lines)


@work("openhands")
def openhands_session(home, name):
    events, path = [openhands.user_event(PROMPT)], openhands.openhands(home, [])
    for step in STEPS:
        tool, arguments = step.call("file_editor", "path", "terminal", command="str_replace")
        observed = {
            "content": [text(step.output)],
            "is_error": step.missed,
            "exit_code": step.code if step.command else None,
        }
        events += [
            openhands.event(
                "ActionEvent",
                tool_name=tool,
                tool_call_id=step.id,
                tool_call={"arguments": json.dumps(arguments)},
            ),
            openhands.event("ObservationEvent", tool_name=tool, tool_call_id=step.id, observation=observed),
        ]
    for index, event in enumerate(events, 1):
        openhands.write_event(path.parent, index, event)
    return path


@work("vibe")
def vibe_session(home, name):
    lines = [vibe.message("user", content=PROMPT)]
    for step in STEPS:
        tool, arguments = step.call("search_replace", "file_path", "bash")
        output = (
            f"command: {step.command}\nstdout: {step.output}\nreturncode: 0" if step.command else step.output
        )
        output = f"<tool_error>{tool} failed: {step.output}</tool_error>" if step.code else output
        lines += [
            vibe.message("assistant", tool_calls=[openai_call(step, tool, arguments)]),
            vibe.message("tool", content=output, tool_call_id=step.id, name=tool),
        ]
    return vibe.write_session(vibe.vibe(home, []).parent, lines, git_branch=BRANCH)


@work("zed")
def zed_thread(home, name):
    uses, results = [], {}
    for step in STEPS:
        tool, arguments = step.call("edit_file", "path", "terminal")
        output = (
            f'Command "{step.command}" failed with exit code 1.\n\n{step.output}'
            if step.exited
            else step.output
        )
        uses.append({"ToolUse": {"id": step.id, "name": tool, "input": arguments}})
        results[step.id] = {"tool_use_id": step.id, "is_error": step.missed, "content": {"Text": output}}
    thread = zed.thread(
        {"User": {"content": [{"Text": PROMPT}]}}, {"Agent": {"content": uses, "tool_results": results}}
    )
    tree = {"worktree_path": PROJECT, "git_state": {"current_branch": BRANCH, "remote_url": REMOTE}}
    return zed.database({**thread, "initial_project_snapshot": {"worktree_snapshots": [tree]}})
