import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Every variable through which an agent, the platform or the product could point at real history.
AGENT_VARIABLES = (
    *("SESSION_RECALL_", "CLAUDE", "HERMES_", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "OPENCODE_"),
    *("CLINE_", "PI_", "OPENCLAW_", "AIDER_", "XDG_", "APPDATA", "LOCALAPPDATA"),
    *("GOOSE_", "CRUSH_", "KILO_", "CONTINUE_", "QWEN_", "KIMI_", "VIBE_", "OPENHANDS_", "KIRO_", "GROK_"),
)
SAMPLES = Path(__file__).parents[2] / "shared" / "samples"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch HOME for every test and every process that it starts."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(AGENT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("SESSION_RECALL_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("SESSION_RECALL_SEMANTIC", "false")
    return folder


@pytest.fixture
def samples():
    """Files that the real tools wrote, where they lie beside the checkout."""
    if not SAMPLES.is_dir():
        pytest.skip("the sample transcripts are not beside this checkout")
    return SAMPLES
