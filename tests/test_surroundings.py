"""The command as a process: closed pipes, signals, read-only folders."""

import os
import re
import subprocess
import sys

import numba
import psutil
import pytest
from helpers import STORED

from reportgen.compiling import kernel

BUSY = """
import sys, time, click
from reportgen.cli_errors import OneLineErrors
from reportgen.parallel import Workers

def task(item):
    print("working", flush=True)
    time.sleep(200)

def work():
    Workers(2).spread(task, [0, 1], seconds=100)

OneLineErrors(commands=[click.Command("work", callback=work)])() if sys.argv[1:] else work()
"""


@pytest.mark.parametrize("as_command", [True, False])
def test_sigterm_leaves_no_worker_busy_or_idle(as_command):
    line = [sys.executable, "-c", BUSY, *(["work"] if as_command else [])]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "working\n"
        children = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        # The pipes close only when the last process that holds them has ended.
        errors = process.communicate(timeout=60)[1]
    assert len(children) >= 2
    assert not as_command or (process.returncode, errors) == (143, "Stopped.\n")


@pytest.mark.parametrize("both", [False, True])
def test_a_closed_pipe_costs_neither_the_report_nor_the_exit_code(tmp_path, both):
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "reportgen", "render", STORED / "format-1.json", "-o", tmp_path / "r.json"]
    done = subprocess.run(line, stdout=writer, stderr=writer if both else subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0 and (tmp_path / "r.json").exists()
    assert both or re.fullmatch(r"Warning: Standard output takes no more text .*\nWrote .*\n", done.stderr)


def test_a_kernel_compiles_where_no_cache_can_be_kept():
    def homeless():
        return eval("lambda x: x + 1")

    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(homeless())
    assert kernel()(homeless())(1) == 2
