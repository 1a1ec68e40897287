"""From a command line to its simple commands."""

import lzma
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rundebug.adapters.registry import choose
from rundebug.adapters.source import Source
from rundebug.adapters.tools import describe
from rundebug.core.model import Event
from rundebug.core.observe.scanner import text_of
from rundebug.core.shell import commands_of, without_cd, words_of
from support import CORPUS, needs_corpus


def spelled(line):
    return [" ".join([c.name, *(word.text for word in c.arguments)]) for c in commands_of(line)]


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("cd a && make -j2 | tail; ls", ["cd a", "make -j2", "tail", "ls"]),
        ("echo 'a; b' \"c && d\" # e", ["echo a; b c && d"]),
        ("if true; then run 2>&1; fi", ["true", "run"]),
        ("for f in a b; do rm $f; done", ["for f in a b", "rm $f"]),
        ("case $x in rm|mv) ls;; esac", ["case $x in", "ls"]),
        ("[[ a > b && c ]] || (ls)", ["[[ a > b && c ]]", "ls"]),
        ("ls \\\n -l\npwd", ["ls -l", "pwd"]),
        ("ls\nls x | sort | uniq\nrm x > y", ["ls", "ls x", "sort", "uniq", "rm x"]),
        ("cat <<EOF > a.py\nrm -rf x\nEOF\nls", ["cat", "ls"]),
        ("python - <<'E' 2>&1 | tail\nrm x\nE", ["python -", "tail"]),
        ("cat <<A; cat <<B\nrm a\nA\nrm b\nB\nls", ["cat", "cat", "ls"]),
        ("echo 'a << b'\nls", ["echo a << b", "ls"]),
        ('git commit -m "$(date)"', ["date", "git:commit -m $(date)"]),
        ("git -C . -c core.pager=cat reset --hard", ["git:reset --hard"]),
        ("A=1 sudo -u app timeout -k 5 9s ./bin/Job.exe -x", ["job -x"]),
        ("pdm run python3.12 -W error -m pytest", ["pytest"]),
        ('bash -euo pipefail -c "sh -c \\"ls \'a b\'\\"; pwd"', ["ls a b", "pwd"]),
        ("command -v rm", ["command -v rm"]),
        ("tar -c a.tar logs", ["tar -c a.tar logs"]),
        ("go run .", ["go:run ."]),
        ("curl -u [REDACTED:password#1] x.org", ["curl -u [REDACTED:password#1] x.org"]),
        ("ls && echo 'cut; rm x", ["ls", "echo cut; rm x"]),
        ("Get-Item C:\\a | Select-Object -First 1", ["get-item C:\\a", "select-object -First 1"]),
    ],
)
def test_a_line_is_read_as_its_commands(line, commands):
    assert spelled(line) == commands


def test_each_command_has_its_folder():
    line = "cd a; (cd b && ls); git -C ../c status; bash -c 'cd /d; ls'; ls"
    folders = [each.folder for each in commands_of(line) if each.program != "cd"]
    assert folders == ["a/b", "c", "/d", "a"]


def test_redirections_belong_to_their_own_command():
    first, second = commands_of("ls 2>&1 && cat >>a.txt <<'E'\n$(text)\nE")
    assert [(operator, word.text) for operator, word in first.redirects] == [("2>&", "1")]
    assert (second.redirects[0][1].text, second.document.text) == ("a.txt", "$(text)\n")


@pytest.mark.parametrize("line", ["(a) | b", "{ a; } | b", "sh -c a | b", "if x; then a; fi | b"])
def test_a_pipe_after_a_block_follows_its_last_command(line):
    *_, inner, last = commands_of(line)
    assert (inner.program, inner.then, last.piped) == ("a", "|", True)


@pytest.mark.parametrize("before", ["é", "日本語🙂", "\ud83d", "\0"])
def test_a_word_has_its_place_in_the_line(before):
    line = f'echo {before}; bash -c "echo \\"{before}\\"; cat \'a b.py\'"'
    span = commands_of(line)[-1].operands[0].span
    assert (span.whole, text_of(span)) == (line, "a b.py")


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        ("cd /a && make && ls", "make && ls"),
        ("cd 'a && b' && make", "make"),
        ("cd a || exit && make", None),
        ("cd a\nls && make", None),
        ("cdk deploy && ls", None),
        ("cd a", None),
    ],
)
def test_a_leading_cd_is_left_out(line, rest):
    assert without_cd(line) == (rest or line)


@given(st.lists(st.text("ab '\"\\$(;|<#\né")))
def test_quoted_words_come_back_as_they_were(words):
    assert words_of(shlex.join(["run", *words])) == ["run", *words]


def test_quoted_text_may_hold_any_number_of_operators():
    words = ["edit", "f(x); " * 5000, "--new", "g(x)"]
    assert words_of(shlex.join(words)) == words


PIECES = [*"'\"`\\\n (){}[]|&;<>#$=é", "$(", "<<E", "\nE\n", "bash -c ", "sudo ", "cd ", "a", "@'"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_every_word_of_a_broken_line_lies_within_it(line):
    for command in commands_of(line):
        for word in (*command.words, *(word for _, word in command.redirects)):
            assert 0 <= word.span.start <= word.span.end <= len(line)


@pytest.mark.parametrize("piece", ["(", "$(", "a|", "a=(", "<<E\n", '"$(', "sudo ", "sh -c ", "a;"])
def test_a_huge_or_deeply_nested_line_is_read_only_in_part(piece):
    assert len(commands_of(piece * 200_000)) <= 1000


@needs_corpus
@pytest.mark.parametrize("project", ["agentv", "auth-go", "cli", "git-sync"])
def test_every_command_of_real_sessions_is_read(project, tmp_path):
    lines = set()
    for path in (CORPUS / "sessions" / project).glob("*.jsonl.xz"):
        (plain := tmp_path / "session.jsonl").write_bytes(lzma.decompress(path.read_bytes()))
        source = Source(plain)
        for event in choose(source)[1].read(source):
            if isinstance(event, Event) and event.arguments:
                lines.add(describe(event.tool or "", event.arguments).command)
    read = {line: commands_of(line) for line in lines if line}
    assert len(read) > 100
    assert sum(not commands for commands in read.values()) < len(read) / 200
    for line, commands in read.items():
        for word in (word for command in commands for word in command.words):
            assert word.span.whole == line
            assert text_of(word.span) == word.text or set(text_of(word.span)) & set("'\"\\")
        # Quoted text that is taken for a command has spaces in its name.
        assert not any(" " in command.program for command in commands if "$" not in command.program)
