"""Runs test_page_in_use.py again in Firefox, which has no network but loopback."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.firefox import FIREFOX, GECKODRIVER
from support.network import ISOLATED, LOOPBACK_UP, can_isolate


@pytest.mark.skipif(not (FIREFOX and GECKODRIVER), reason="no firefox and geckodriver on PATH")
def test_the_page_works_in_firefox():
    if not can_isolate():
        pytest.skip("`unshare --net` or `ip` does not work here, and Firefox could go online")
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        str(Path(__file__).with_name("test_page_in_use.py")),
    ]
    command = [*ISOLATED, "sh", "-c", f"{shlex.join(LOOPBACK_UP)} && exec {shlex.join(tests)}"]
    environment = os.environ | {"PAGE_BROWSER": "firefox"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
