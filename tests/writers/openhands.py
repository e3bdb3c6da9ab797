"""A conversation as OpenHands writes it."""

import json

import source_fixtures as base


def event(kind, at=base.START, source="agent", **fields):
    return {"kind": kind, "timestamp": base.iso(at), "source": source, **fields}


def user_event(words, at=base.START, **fields):
    return event("MessageEvent", at, "user", llm_message={"content": [base.text(words)]}, **fields)


def write_event(folder, index, fields):
    base.write_json(folder / f"events/event-{index:05}-{index:08}.json", {"id": f"e{index}", **fields})


@base.writer("openhands")
def openhands(home, exchanges):
    events = [event("SystemPromptEvent", system_prompt=base.text(base.NOISE))]
    call = {"arguments": json.dumps({"command": "view", "path": base.FILE})}
    observation = {"content": [base.text(base.OUTPUT)], "old_content": base.NOISE}
    for n, at, prompt, answer in base.timed(exchanges):
        events += [
            user_event(prompt, at, extended_content=[base.text(base.NOISE)]),
            user_event(f"The task appears incomplete (iteration 1) {base.NOISE}", at),
            event("ActionEvent", at, tool_name="think", action={"thought": base.NOISE}),
            event("ActionEvent", at + 1, tool_name="file_editor", tool_call=call, tool_call_id=f"c{n}"),
            event("ObservationEvent", at + 2, "environment", observation=observation, tool_call_id=f"c{n}"),
            event("ActionEvent", at + 3, tool_name="finish", action={"message": answer}),
            event("ObservationEvent", at + 3, "environment", tool_name="finish", observation=observation),
        ]
    folder = home / ".openhands/conversations" / base.ID.replace("-", "")
    for stale in folder.glob("events/*"):
        stale.unlink()
    for index, fields in enumerate(events):
        write_event(folder, index, fields)
    state = {"id": base.ID, "agent": {"llm": {"model": "m", "api_key": base.NOISE}}, "max_iterations": 500}
    return base.write_json(folder / "base_state.json", {**state, "workspace": {"working_dir": base.PROJECT}})
