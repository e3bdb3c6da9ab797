import json
import re

import pytest

from cli_kit import MAY_2025, archived, chat, cli, data_folder, write_history
from hook_kit import GATEWAY, context, failures, run_hook
from session_recall.hooks.clients import read_event
from session_recall.model.transcript import Message, Session

HOUR = 3_600


def repository(folder, branch):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "config").write_text("")
    (folder / ".git" / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    return folder


@pytest.fixture
def gateway(tmp_path):
    folder = repository(tmp_path / "gateway", "retries")
    here = {"project": str(folder)}
    failed = [
        Message("user", "Add retries to the client.", MAY_2025),
        Message("tool", "pytest tests/test_client.py", MAY_2025 + 1, "call", "Bash", call_id="1"),
        Message("tool", "Exit code 1\n1 failed", MAY_2025 + 2, "result", "Bash", call_id="1", failed=True),
        Message("assistant", "Retries are in, but the timeout test is red.", MAY_2025 + 3),
    ]
    archived(
        tmp_path,
        Session("retrying", "codex", failed, branch="retries", **here),
        chat("logo", "Draw a logo.", "It is a blue square.", at=MAY_2025 + HOUR, branch="main", **here),
        chat(
            "shop",
            "Add a basket.",
            "The basket works.",
            at=MAY_2025 + 2 * HOUR,
            project=str(tmp_path / "shop"),
        ),
    )
    return folder


def test_the_briefing_leads_with_this_branch_and_its_ids_can_be_read_on_from(gateway):
    said = context("session-start", cwd=gateway, source="startup")
    assert said.index("Session retrying") < said.index("Session logo") and "basket" not in said
    assert "Unfinished: Failed and not run again: pytest tests/test_client.py" in said
    outcome = re.search(r"Outcome: Retries are in, but the timeout test is red. \[#(\d+)\]", said)
    assert "timeout test" in cli("show", "retrying", "--around", outcome[1], "--window", 0).out


def test_a_new_branch_in_a_subfolder_gets_the_repositorys_latest_and_is_told_so(gateway):
    (gateway / ".git" / "HEAD").write_text("ref: refs/heads/docs/intro\n")
    (gateway / "docs").mkdir()
    said = context("session-start", cwd=gateway / "docs")
    assert said.index("docs/intro") < said.index("Session logo") < said.index("Session retrying")


@pytest.mark.parametrize("branch", ["main", "a-branch-of-its-own"])
def test_a_greeting_does_not_displace_the_latest_work(gateway, tmp_path, branch):
    (gateway / ".git" / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    here = {"at": MAY_2025 + 3 * HOUR, "project": str(gateway), "branch": branch}
    archived(tmp_path, chat("greeting", "hi", "Hello!", **here))
    said = context("session-start", cwd=gateway)
    assert said.index("Session logo") < said.index("Session greeting")


def test_a_scripts_calls_do_not_displace_the_latest_work(gateway, tmp_path):
    here = {"at": MAY_2025 + 3 * HOUR, "project": str(gateway), "branch": "main", "source": "sdk-cli"}
    archived(
        tmp_path,
        *(chat(f"script-{n}", f"Write a commit message for diff {n}.", "Fix.", **here) for n in range(8)),
    )
    said = context("session-start", cwd=gateway)
    assert said.index("Session logo") < said.index("Session script")


def test_it_is_silent_without_history_above_other_projects_and_on_resuming(gateway, tmp_path):
    assert context("session-start", cwd=repository(tmp_path / "new", "retries")) is None
    assert context("session-start", cwd=tmp_path) is None
    assert context("session-start", cwd=gateway, source="resume") is None
    assert failures() == []


def test_it_reads_what_is_new_when_no_server_does(gateway, tmp_path):
    later = chat("queue", "Pick a queue.", "We picked heron.", at=MAY_2025 + 3 * HOUR, project=str(gateway))
    write_history(tmp_path / "history.jsonl", later)
    assert "We picked heron." in context("session-start", cwd=gateway)


def test_after_a_compaction_it_tells_of_this_conversation_alone(gateway):
    said = context("session-start", cwd=gateway, session_id="retrying", source="compact")
    assert "Add retries to the client." in said and "timeout test is red" in said and "logo" not in said


@pytest.mark.parametrize("setting", ["exclude: {projects: [gateway]}", "only: {projects: [shop]}"])
@pytest.mark.parametrize("event", [{}, {"session_id": "retrying", "source": "compact"}])
def test_it_keeps_to_the_settings(gateway, setting, event):
    (data_folder() / "config.yaml").write_text(setting)
    assert context("session-start", cwd=gateway, **event) is None
    assert failures() == []


@pytest.mark.parametrize("event", [{}, {"session_id": "long-0", "source": "compact"}])
def test_long_conversations_fit(tmp_path, event):
    texts = [f"We must keep rule {n}, because it matters. " * 100 for n in range(40)]
    archived(tmp_path, *(chat(f"long-{n}", f"Task {n}", *texts[1:], project=GATEWAY) for n in range(5)))
    assert 1_000 < len(context("session-start", **event)) <= 1_500


def test_cursors_form_of_a_windows_folder_is_understood():
    sent = {"conversation_id": "live", "workspace_roots": ["/c:/code/gateway"]}
    assert read_event(json.dumps(sent).encode()).folder == "c:/code/gateway"


def test_cursor_is_read_and_answered_in_its_own_form(gateway):
    event = {"conversation_id": "live", "workspace_roots": ["/" + gateway.as_posix().lstrip("/")]}
    reply = json.loads(run_hook("session-start", "--client", "cursor", "--deadline", 100, sent=event))
    assert list(reply) == ["additional_context"] and "Session retrying" in reply["additional_context"]
