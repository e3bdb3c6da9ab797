"""Build the wheel and the Claude Desktop bundle: python scripts/build_bundle.py [FOLDER]. Needs Node."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).parents[1]
PROJECT = """\
[project]
name = "session-recall-bundle"
version = "{version}"
requires-python = "{requires-python}"
dependencies = ["{name}"]

[tool.uv.sources]
{name} = {{ path = "{wheel}" }}
"""


def build_wheel(work: Path, output: Path) -> Path:
    """From a copy, since setuptools would put whatever an old build/ folder holds into the wheel."""
    for folder in ("server", "prompts", "skills"):
        shutil.copytree(
            CHECKOUT / folder, work / folder, ignore=shutil.ignore_patterns("*.egg-info", "*.pyc")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, work)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."], cwd=work, check=True)
    return Path(shutil.copy(next(work.glob("*.whl")), output))


def pack(work: Path, wheel: Path, output: Path) -> None:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    manifest = json.loads((CHECKOUT / "bundle/manifest.json").read_text("utf-8"))
    work.mkdir()
    for file in (wheel, CHECKOUT / "bundle/main.py", CHECKOUT / "LICENSE"):
        shutil.copy(file, work)
    (work / "manifest.json").write_text(json.dumps({**manifest, "version": project["version"]}, indent=2))
    (work / "pyproject.toml").write_text(PROJECT.format(**project, wheel=wheel.name))
    npx = [shutil.which("npx") or "npx", "--yes", "@anthropic-ai/mcpb@2"]
    mcpb = [installed] if (installed := shutil.which("mcpb")) else npx
    subprocess.run([*mcpb, "validate", work / "manifest.json"], check=True)
    subprocess.run([*mcpb, "pack", work, output / "session-recall.mcpb"], check=True)


def main() -> None:
    output = Path(sys.argv[1] if sys.argv[1:] else CHECKOUT / "dist").absolute()
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as work:
        pack(Path(work, "bundle"), build_wheel(Path(work, "source"), output), output)


if __name__ == "__main__":
    main()
