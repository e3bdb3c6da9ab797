#!/bin/sh
# Runs session-recall for the Claude Code plugin.
# An installed command comes first, so that one release reads and writes the archive.
program=$(command -v session-recall)
environment="$CLAUDE_PLUGIN_DATA/environment"

if [ "$1" = hook ]; then
    # A hook never installs anything. Any status but 0 would be shown to the user, or would block the prompt.
    "${program:-$environment/bin/session-recall}" "$@" 2>/dev/null
    exit 0
fi
if [ -n "$program" ]; then
    exec "$program" "$@"
fi
if ! command -v uv >/dev/null; then
    echo "session-recall: the plugin needs uv, or the session-recall command, on PATH." >&2
    exit 1
fi
export UV_PROJECT_ENVIRONMENT="$environment"
exec uv run --quiet --compile-bytecode --project "$CLAUDE_PLUGIN_ROOT" session-recall "$@"
