"""Projects of a few short Claude Code sessions, a day apart, in the test's store."""

import json
from itertools import count

from rundebug.workbench import Workbench

from .harnesses import claude_line, says, user
from .homes import iso, write

DAY = 86_400
USAGE = {"input_tokens": 1000, "output_tokens": 100}
_ids = count()


def person(text):
    return [user(text)]


def agent(text):
    return [_billed(text)]


def tool(name, arguments, output="", failed=False):
    call = f"call-{next(_ids)}"
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    use = {"type": "tool_use", "id": call, "name": name, "input": arguments}
    return [_billed([use]), user([result])]


def bash(command, output="ok", code=0):
    return tool("Bash", {"command": command}, f"Exit code {code}\n" * bool(code) + output, code > 0)


def denied(command, reason):
    return tool("Bash", {"command": command}, reason, failed=True)


def edit(path="src/tax.py"):
    return tool("Edit", {"file_path": path, "old_string": "a", "new_string": "b"}, "Updated.")


def _billed(content):
    return says(content, id=f"reply-{next(_ids)}", model="claude-sonnet-4-5", usage=USAGE)


def store(folder, *sessions, project="/srv/shop", first_day=0, keep="excerpts"):
    """Each session is a list of the parts above. Gives their runs' ids."""
    ids = []
    for day, parts in enumerate(sessions, first_day):
        session = f"session-{next(_ids)}"
        lines = [
            claude_line(message, sessionId=session, cwd=project, timestamp=iso(day * DAY + second))
            for second, message in enumerate(each for part in parts for each in part)
        ]
        [run] = Workbench().import_file(write(folder / f"{session}.jsonl", lines), keep=keep)
        ids.append(run.run_id)
    return ids


def task(*work):
    return [person("Raise the rate."), *work, agent("The rate is raised.")]


def needs_bundler(spec="spec/tax_spec.rb"):
    return task(
        bash(f"rspec {spec}", "bash: rspec: command not found", 127),
        bash("cat Gemfile"),
        bash(f"bundle exec rspec {spec}", "3 examples, 0 failures"),
    )


def rows(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
