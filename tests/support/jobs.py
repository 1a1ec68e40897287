"""Jobs that go wrong in a worker. A worker imports them from here."""

import os
import signal
import time

from rundebug.adapters.files import open_file


def die(progress):
    os.kill(os.getpid(), signal.SIGKILL)


def die_once(mark, path, progress):
    if not mark.exists():
        mark.touch()
        die(progress)
    return open_file(path, None, False)


def fail(progress):
    raise RuntimeError("words of the trace")


def hang(folder, progress):
    (folder / str(os.getpid())).touch()
    time.sleep(120)
