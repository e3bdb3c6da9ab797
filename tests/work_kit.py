"""A Claude Code transcript in which work is done."""

from archive_kit import Archive, Chat
from source_fixtures import append, claude_line


class Work(Chat):
    branch = "main"

    def _line(self, role, content):
        self.at += 60
        parent = self.lines[-1]["uuid"] if self.lines else None
        line = claude_line(f"{self.name}-{len(self.lines)}", parent, role, content, self.at)
        self.lines.append({**line, "sessionId": self.name, "cwd": self.project, "gitBranch": self.branch})
        append(self.path, self.lines[-1])
        return self

    def on(self, branch):
        self.branch = branch
        return self

    def ask(self, prompt):
        return self._line("user", prompt)

    def answer(self, text):
        return self._line("assistant", text)

    def call(self, call_id, tool, **arguments):
        return self._line(
            "assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]
        )

    def result(self, call_id, output, failed=False):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        return self._line("user", [block])

    def use(self, tool, output, failed=False, **arguments):
        call_id = f"call-{len(self.lines)}"
        return self.call(call_id, tool, **arguments).result(call_id, output, failed)

    def run(self, command, output="", failed=False):
        return self.use("Bash", output, failed, command=command, description="Run it")

    def edit(self, name, output="The file has been updated.", failed=False):
        path = f"{self.project}/{name}"
        return self.use("Edit", output, failed, file_path=path, old_string="old()", new_string="new()")

    def commit(self, name, subject):
        return self.run(f'git commit -am "{subject}"', f"[{self.branch} {name}] {subject}\n 1 file changed")


def synced():
    archive = Archive()
    archive.sync()
    return archive


def search(*query, **arguments):
    return synced().search(*query, **arguments)
