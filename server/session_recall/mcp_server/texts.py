"""What a model reads of the server. The wording is in prompts/ and skills/."""

from importlib.resources import files
from pathlib import Path

import yaml
from mcp.types import Tool, ToolAnnotations

from session_recall.config import Config

TOOL_NAME = "session_search"
PLAYBOOK_NAME = "session-recall"


def _prompt(name: str) -> str:
    return files("session_recall.prompts").joinpath(name).read_text("utf-8").strip()


def instructions() -> str:
    return _prompt("instructions.md")


def tool(config: Config) -> Tool:
    settings = config.auxiliary.session_search
    parts = yaml.safe_load(_prompt("tool.yaml"))
    arguments = parts["arguments"]
    arguments["mode"]["description"] = arguments["mode"]["description"].format(
        default_mode=settings.default_mode
    )
    return Tool(
        name=TOOL_NAME,
        title="Search past conversations",
        description=_prompt("tool.md").format(
            steer=parts["steer"][settings.default_mode],
            recaps=parts["recaps"]["llm" if settings.provider or settings.base_url else "extract"],
        ),
        input_schema={"type": "object", "properties": arguments},
        annotations=ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False),
        # Claude Code otherwise shows only a tool's name until the model thinks of looking it up.
        _meta={"anthropic/alwaysLoad": True},
    )


def skill_folder() -> Path:
    return Path(str(files("session_recall.skills") / "memory" / PLAYBOOK_NAME))


def playbook(topic: str = "") -> str:
    """The skill without its front matter, and with its links as resources."""
    body = (skill_folder() / "SKILL.md").read_text("utf-8").split("---\n", 2)[2].strip()
    body = body.replace("](references/", f"](skill://{PLAYBOOK_NAME}/references/")
    return f"{body}\n\n{_prompt('topic.md').format(topic=topic)}" if topic else body
