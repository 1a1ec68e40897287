"""Runs the tests of the pages again in Firefox, which has no network but loopback."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.firefox import FIREFOX, GECKODRIVER
from support.network import ISOLATED, LOOPBACK_UP, can_isolate


@pytest.mark.skipif(not (FIREFOX and GECKODRIVER), reason="no firefox and geckodriver on PATH")
@pytest.mark.parametrize("name", ["test_page_in_use.py", "test_open_in_a_browser.py"])
def test_the_pages_work_in_firefox(name):
    if not can_isolate():
        pytest.skip("`unshare --net` or `ip` does not work here, and Firefox could go online")
    tests = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).with_name(name))]
    command = [*ISOLATED, "sh", "-c", f"{shlex.join(LOOPBACK_UP)} && exec {shlex.join(tests)}"]
    environment = os.environ | {"PAGE_BROWSER": "firefox"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
