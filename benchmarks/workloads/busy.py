#!/usr/bin/env python3
"""Keep CPython's parser, compiler and C modules busy for some SECONDS, for perf to record."""

import argparse
import ast
import decimal
import inspect
import json
import re
import sys
import time
import zlib

source, end = inspect.getsource(argparse), time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    tree = ast.dump(ast.parse(source))
    json.loads(json.dumps(re.findall(r"\w+", tree)))
    zlib.compress(tree.encode())
    compile(source, "argparse", "exec")
    sum(decimal.Decimal(number).sqrt() for number in range(2000))
