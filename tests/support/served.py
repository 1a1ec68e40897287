"""`rundebug open` as a user starts it, and its pages as a plain client reads them."""

import re
import subprocess
import sys
from contextlib import closing, contextmanager
from html import unescape
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from rundebug.lanes.web.pages import Pages
from rundebug.workbench import Workbench

from .histories import agent, bash, edit, person

HOSTILE = (
    "<script>document.title = 'taken'</script> <img src=x onerror=\"document.title = 'taken'\"> "
    "[here](javascript:alert(1)) ![a](image.png) <https://example.com> </textarea>\"'{{ 7 * 7 }}"
)


def went_wrong(asked="Fix the rounding of totals."):
    """The parts of a session whose first turn is an incident."""
    return [
        person(asked),
        edit(),
        agent("Done. The rounding is **fixed** in `tax.py`."),
        person("No, it still doesn't work. The totals are still wrong."),
        edit(),
        bash("pytest -q", "5 passed in 0.10s"),
        agent("You're right, I missed a case. The tests pass now."),
    ]


class Page(NamedTuple):
    status: int
    headers: object
    html: str

    @property
    def text(self):
        body = re.sub(r"(?s)<(style|script)>.*?</\1>", "", self.html)
        return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())

    def links(self, within=""):
        """The addresses of the links, or of those whose tag also holds `within`."""
        tags = (tag for tag in re.findall("<a [^>]*>", self.html) if within in tag)
        return [unescape(re.search('href="([^"]*)"', tag)[1]) for tag in tags]

    @property
    def forms(self):
        return list(map(unescape, re.findall('method="post" action="([^"]*)"', self.html)))


def reader(folder):
    """Gives a function from a relative address to its page, without a server."""
    pages = Pages(Workbench(), folder, lambda: None, dict)

    def read(address="", method="GET"):
        parts = urlsplit(address)
        name, given = parts.path.removeprefix("./"), dict(parse_qsl(parts.query))
        response = pages.respond(method, name, given)
        return Page(response.status_code, response.headers, response.body.decode())

    return read


class Served(NamedTuple):
    process: subprocess.Popen
    address: str

    @property
    def port(self):
        return urlsplit(self.address).port

    @property
    def root(self):
        return f"/{self.token}/"

    @property
    def token(self):
        return urlsplit(self.address).path.split("/")[1]

    def request(self, path, method="GET", **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Page(response.status, response.headers, response.read().decode())


@contextmanager
def served(folder, *words):
    command = [sys.executable, "-m", "rundebug", "open", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield Served(process, address)
        finally:
            process.terminate()
