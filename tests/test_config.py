import pytest
import yaml

from session_recall import Config
from session_recall.errors import ConfigError

KEY = "not-a-" + "real-key"


@pytest.fixture
def ours(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "config.yaml"


@pytest.fixture
def hermes(home):
    (home / ".hermes").mkdir()
    return home / ".hermes" / "config.yaml"


def block(**settings):
    return yaml.safe_dump({"auxiliary": {"session_search": settings}})


def summaries(**flags):
    return Config.load(**flags).auxiliary.session_search


def refusal(**flags):
    with pytest.raises(ConfigError) as raised:
        Config.load(**flags)
    return str(raised.value)


def test_each_layer_wins_over_those_below(ours, hermes, monkeypatch):
    assert summaries().timeout == 30
    hermes.write_text(block(timeout=1, max_concurrency=5))
    assert summaries().timeout == 1
    ours.write_text(block(timeout=2))
    assert summaries().timeout == 2
    monkeypatch.setenv("SESSION_RECALL_TIMEOUT", "3")
    assert summaries().timeout == 3
    settings = summaries(auxiliary={"session_search": {"timeout": 4}})
    assert (settings.timeout, settings.max_concurrency) == (4, 5)


def test_only_three_settings_come_from_hermes(hermes):
    endpoint = {"provider": "openrouter", "base_url": "http://localhost:1", "model": "m", "api_key": KEY}
    hermes.write_text(
        block(default_mode="summary", timeout=9, max_concurrency=2, **endpoint) + "redact: false"
    )
    assert summaries().model_dump(exclude_defaults=True) == {
        "default_mode": "summary",
        "timeout": 9,
        "max_concurrency": 2,
    }
    assert Config.load().redact


def test_hermes_home_is_followed(tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text(block(timeout=7))
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    assert summaries().timeout == 7


def test_provider_hermes_borrows_the_endpoint(ours, hermes):
    hermes.write_text(block(provider="custom", base_url="http://localhost:1", model="theirs", api_key=KEY))
    ours.write_text(block(provider="hermes", model="ours"))
    settings = summaries()
    assert (settings.provider, settings.base_url, settings.model) == ("openai", "http://localhost:1", "ours")
    assert settings.api_key.get_secret_value() == KEY


def test_hermess_key_never_goes_to_another_endpoint(ours, hermes):
    hermes.write_text(block(base_url="http://localhost:1", api_key=KEY))
    ours.write_text(block(provider="hermes", base_url="http://localhost:2"))
    assert (summaries().base_url, summaries().api_key) == ("http://localhost:2", None)


def test_provider_hermes_needs_an_endpoint_there(ours, hermes):
    ours.write_text(block(provider="hermes"))
    assert f"{hermes} has no auxiliary.session_search.base_url" in refusal()


@pytest.mark.parametrize("text", ["a: [", block(timeout="soon")])
def test_broken_hermes_settings_are_only_a_warning_unless_borrowed(ours, hermes, caplog, text):
    hermes.write_text(text)
    assert summaries().timeout == 30 and str(hermes) in caplog.text
    ours.write_text(block(provider="hermes"))
    assert str(hermes) in refusal()


def test_a_block_copied_from_hermes_means_no_llm(ours):
    ours.write_text(block(provider="auto", model="", base_url="", api_key="", timeout=30, extra_body={}))
    assert summaries().model_dump(exclude_defaults=True) == {}


def test_an_empty_value_between_braces_is_not_set(ours):
    ours.write_text("exclude: {projects: , sources: codex}")
    assert Config.load().exclude.model_dump(exclude_defaults=True) == {"sources": ("codex",)}


@pytest.mark.parametrize("written", ["${MY_LLM_KEY}", "$MY_LLM_KEY"])
@pytest.mark.parametrize("is_borrowed", [False, True])
def test_a_variable_in_the_key_is_expanded(ours, hermes, monkeypatch, caplog, is_borrowed, written):
    ours.write_text(block(provider="hermes"))
    (hermes if is_borrowed else ours).write_text(block(base_url="http://localhost:1", api_key=written))
    assert summaries().api_key.get_secret_value() == ""
    assert f"{hermes if is_borrowed else ours}: api_key names ${{MY_LLM_KEY}}" in caplog.text
    monkeypatch.setenv("MY_LLM_KEY", KEY)
    assert summaries().api_key.get_secret_value() == KEY
    assert KEY not in repr(Config.load())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(ours, encoding):
    ours.write_bytes("keep_deleted: No\r\n\r\nexclude:\r\n  projects: café, 2025\r\n".encode(encoding))
    config = Config.load()
    assert (config.keep_deleted, config.exclude.projects) == (False, ("café", "2025"))


def test_semantic_may_be_a_plain_switch(ours, monkeypatch):
    monkeypatch.delenv("SESSION_RECALL_SEMANTIC")
    monkeypatch.setenv("SESSION_RECALL_SEMANTIC_MODEL", "other")
    ours.write_text("semantic: off")
    assert Config.load().semantic.model_dump() == {"enabled": False, "model": "other"}


def test_relative_paths_are_taken_from_the_files_folder(ours, tmp_path):
    ours.write_text(yaml.safe_dump({"paths": ["exports", "~/chats", str(tmp_path)]}))
    assert Config.load().paths == (str(ours.parent / "exports"), "~/chats", str(tmp_path))


def test_the_library_takes_paths_as_python_writes_them(tmp_path, home):
    config = Config(home="~/recall", paths=[tmp_path])
    assert (config.home, config.paths) == (home / "recall", (str(tmp_path),))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("redact: perhaps", "redact: Input should be a valid boolean"),
        ("max_chars: 5", "max_chars: Input should be greater than or equal to 1000"),
        ("keep_delete: false", "did you mean keep_deleted?"),
        ("default_mode: summary", "did you mean auxiliary.session_search.default_mode?"),
        ("exclude: {project: a}", "did you mean exclude.projects?"),
        ("exclude:\nprojects: [a]", "did you mean exclude.projects or only.projects?"),
        ("exclude:\n  projects:\n    -~/clients\n    -diary", "each dash of a list needs a space after it"),
        ("only: [a]", "only: expected indented settings under it: projects, profiles, sources"),
        ("exclude: {projects: a}\nexclude: {sources: b}", "line 2: not valid YAML: `exclude` is set twice"),
        ("exclude: {sources:codex}", "a space after each colon"),
        ("exclude: {projects: a, b}", "a list in [brackets]"),
        (f"auxiliary: {{session_search: {{model: m, api_key:{KEY}}}}}", "line 1"),
        (f"auxiliary: {{session_search: {{api_key {KEY} }}}}", "has no value"),
        ("exclude:\n\tprojects: a", "not tabs"),
        ("redact: true\nmax_chars:\u00a02000\ndiscover: true", "no-break spaces"),
        ("redact: true\nmax_chars:2000\n\ndiscover: true", "line 2: "),
        ('paths: ["C:\\Users\\me"]', "single quotes"),
        ("auxiliary: {session_search: {api_key: ${KEY}}}", "put ${VARIABLE} in quotes"),
        ("home: /data", "SESSION_RECALL_HOME"),
        ("redact:false", "`name: value`"),
        (block(provider="ollama"), "openai (any compatible server, with base_url), anthropic or hermes"),
        (block(api_key=[KEY]), "api_key: "),
        (f"api_key: {KEY}: oops", "line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause_but_no_key(ours, text, cause):
    ours.write_text(text, "utf-8")
    message = refusal(only={"sources": ["codex"]})
    assert message.startswith(str(ours)) and cause in message and KEY not in message


def test_a_bad_variable_is_named(ours, monkeypatch):
    ours.write_text("max_chars: 2000")
    monkeypatch.setenv("SESSION_RECALL_MAX_CHARS", "lots")
    assert refusal().startswith("SESSION_RECALL_MAX_CHARS: max_chars: ")


def test_a_misnamed_file_is_pointed_out(ours, caplog):
    ours.with_suffix(".yml").write_text("redact: false")
    assert Config.load().redact and "rename it to config.yaml" in caplog.text


@pytest.mark.parametrize("typed", ["$HOME/clients", "${HOME}/clients/**", "~/clients/*"])
def test_a_project_may_be_written_as_in_a_shell(ours, typed):
    ours.write_text(f"exclude:\n  projects:\n    - {typed}\n")
    assert Config.load().exclude.projects == ("~/clients",)


def test_an_exclusion_in_a_variable_is_not_passed_over_in_silence(monkeypatch, caplog):
    monkeypatch.setenv("SESSION_RECALL_EXCLUDE_PROJECTS", "diary")
    Config.load()
    assert "SESSION_RECALL_EXCLUDE_PROJECTS is not read" in caplog.text
