"""Run arrowprof, and send it a signal just before its Nth operation on a file of the lake.

    python interrupted.py SIGNAL N LAKE ARGUMENTS...

With N of 0 it runs to the end, and prints how many operations there were.
"""

import os
import signal
import sys

from arrowprof.cli import main

name, moment, lake, *arguments = sys.argv[1:]
operations = 0


def count(event, details):
    global operations
    if event in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir") and lake in str(
        details[0]
    ):
        operations += 1
        if operations == int(moment):
            os.kill(os.getpid(), signal.Signals[name])


sys.addaudithook(count)
sys.argv[1:] = [*arguments, "--lake", lake]
try:
    main()
finally:
    print(f"\n{operations}")
