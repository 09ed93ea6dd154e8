"""Starting the command, and servers that end with their block."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PLATFORM = str(Path(sys.executable).with_name("platform"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def process(command, stop=signal.SIGKILL, **options):
    """A process in a group of its own, which is stopped with its children."""
    started = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
    with started:
        try:
            yield started
        finally:
            if started.poll() is None:
                os.killpg(started.pid, stop)


@contextmanager
def ui(*arguments):
    """The link that `platform ui` prints."""
    command = [PLATFORM, "ui", *arguments, "--port", "0"]
    with process(command, signal.SIGINT, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
    assert server.returncode == 0
