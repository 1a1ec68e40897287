"""A network namespace with only loopback, for programs that might go online by themselves."""

import os
import shutil
import subprocess
from functools import cache

ISOLATED = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
LOOPBACK_UP = ["ip", "link", "set", "lo", "up"]


@cache
def can_isolate():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    return subprocess.run([*ISOLATED, *LOOPBACK_UP], capture_output=True).returncode == 0
