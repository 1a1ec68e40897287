"""A git repository in the test's folder, and Claude Code sessions that work in it."""

import os
import subprocess
from itertools import count

from .harnesses import claude_line
from .histories import agent, bash, person, tool
from .homes import START, claude_path, iso, write

HOUR = 3600
PASSED = "5 passed in 0.10s"
_sessions = count()


class Repo:
    """Each commit and each session comes an hour after the one before."""

    def __init__(self, home, root, git=True):
        self.home, self.root, self.now, self.branch = home, root, 0, "main"
        root.mkdir(parents=True, exist_ok=True)
        if git:
            self.git("init", "-b", "main")

    def git(self, *words):
        date = f"{START + self.now} +0000"
        person = {"NAME": "tester", "EMAIL": "tester@example.com", "DATE": date}
        env = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in person.items()}
        done = subprocess.run(
            ["git", *map(str, words)], cwd=self.root, env=os.environ | env, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def switch(self, branch, *options):
        self.git("switch", *options, branch)
        self.branch = branch

    def save(self, path, text):
        """As a person or a formatter does."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def read(self, path):
        return (self.root / path).read_text()

    def commit(self, files=None):
        for path, text in (files or {}).items():
            self.save(path, text)
        self.now += HOUR
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def write(self, path, text):
        self.save(path, text)
        return tool("Write", {"file_path": str(self.root / path), "content": text}, "Written.")

    def edit(self, path, old, new):
        self.save(path, self.read(path).replace(old, new, 1))
        given = {"file_path": str(self.root / path), "old_string": old, "new_string": new}
        return tool("Edit", given, "Updated.")

    def session(self, *parts, folder=""):
        """Gives the session's file."""
        self.now += HOUR
        name, cwd = f"session-{next(_sessions)}", self.root / folder
        shared = {"sessionId": name, "cwd": str(cwd), "gitBranch": self.branch}
        lines = [
            claude_line(message, timestamp=iso(self.now + second), **shared)
            for second, message in enumerate(each for part in parts for each in part)
        ]
        return write(claude_path(self.home, cwd, name), lines, self.now + len(lines))

    def task(self, *work, asked="Add VAT to the invoices.", said="Done.", **options):
        return self.session(person(asked), *work, agent(said), **options)


def passing(command="pytest -q"):
    return bash(command, PASSED)
