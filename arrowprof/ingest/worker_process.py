"""Setting up a local worker. This imports no large library: loading one may be what fails."""

import os
import signal
import tempfile
import threading
import time
from pathlib import Path

from arrowprof.core import limits, process

LOG = "stderr"
_WATCH_SECONDS = 0.2


def serve(parent: int, folder: Path, workers: int) -> None:
    """Leave Ctrl-C and all reporting to the parent, and do not outlive it.

    Workers are killed when they are done, so their temporary files go in the parent's `folder`.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with (folder / LOG).open("ab") as log:
        os.dup2(log.fileno(), 2)
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
    os.environ.update(limits.share_among(workers))
    process.tune()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
