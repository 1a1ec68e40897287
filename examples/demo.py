"""Try rundebug on a made-up repository and the two Claude Code sessions that worked in it.

    python examples/demo.py FOLDER

FOLDER gets the repository, a home folder with the sessions and the store, and the reports.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

SESSIONS = [Path(__file__).with_name(name) for name in ("session.jsonl", "next-day.jsonl")]
RECORDED = "/srv/billing"  # the folder in which the sessions ran
UNREAD = {
    "billing/store.py": 'def row(invoice):\n    return {\n        "country": invoice.country}\n'
}


def calls(session: Path) -> list[tuple[str, str, dict[str, str], str]]:
    """Each call on a file: the tool, the file, the arguments and the result."""
    records = map(json.loads, session.read_text().splitlines())
    contents = (record.get("message", {}).get("content") for record in records)
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = {each.get("tool_use_id"): each.get("content") for each in blocks}
    return [
        (each["name"], path.removeprefix(f"{RECORDED}/"), each["input"], results[each["id"]])
        for each in blocks
        if (path := each.get("input", {}).get("file_path"))
    ]


class Demo:
    def __init__(self, folder: Path) -> None:
        self.project, self.home = folder / "billing", folder / "home"
        self.own = {"HOME": str(self.home), "RUNDEBUG_HOME": str(self.home / "rundebug")}
        shared = ("PATH", "LANG", "TERM", "TZ", "NO_COLOR", "XDG_CACHE_HOME")
        self.environment = {name: os.environ[name] for name in shared if name in os.environ}
        self.environment |= self.own

    def start(self) -> None:
        """Commit the files as the sessions first read them, and begin the branch."""
        files = dict(UNREAD)
        for tool, path, _, result in (each for session in SESSIONS for each in calls(session)):
            if tool == "Read":
                files.setdefault(path, re.sub(r"(?m)^\d+\t", "", result) + "\n")
        for path, text in files.items():
            self._save(path, text)
        self.environment["GIT_COMMITTER_DATE"] = "2026-03-01T12:00:00Z"
        author = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")
        for words in ("init -qb main", "add .", "commit -qm Start", "switch -qc vat"):
            self._run("git", *author, *words.split())

    def work(self, session: Path) -> None:
        """Make a session's edits, and put its file where Claude Code would."""
        for tool, path, given, _ in calls(session):
            if tool == "Write":
                self._save(path, given["content"])
            elif tool == "Edit":
                text = (self.project / path).read_text()
                self._save(path, text.replace(given["old_string"], given["new_string"]))
        folder = self.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(self.project))
        folder.mkdir(parents=True, exist_ok=True)
        text = session.read_text().replace(RECORDED, json.dumps(str(self.project))[1:-1])
        (folder / f"{json.loads(text.splitlines()[0])['sessionId']}.jsonl").write_text(text)

    def show(self, words: str) -> None:
        print(f"\n$ rundebug {words}", flush=True)
        self._run(str(Path(sys.executable).with_name("rundebug")), *words.split())

    def _save(self, path: str, text: str) -> None:
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_text(text)

    def _run(self, *words: str) -> None:
        subprocess.run(words, cwd=self.project, env=self.environment, check=True)


def main(folder: Path) -> None:
    demo = Demo(folder)
    for earlier in (demo.project, demo.home):
        shutil.rmtree(earlier, ignore_errors=True)
    demo.start()
    demo.work(SESSIONS[0])
    demo.show("explain")
    demo.show("export last --with-prompts --out ../")
    demo.show("export last --with-prompts --out ../report.html")
    demo.work(SESSIONS[1])
    demo.show("audit")
    demo.show("blame billing/invoice.py:15")
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in demo.own.items())
    program = shlex.quote(str(Path(sys.executable).with_name("rundebug")))
    print(f"\nTo look around:\n  cd {shlex.quote(str(demo.project))} && {variables} {program} open")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
