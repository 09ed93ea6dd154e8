"""The command, held at a gate until the test has acted, so that a kill always lands where the test means it to."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from testbed.processes import process
from tests.support import wait_until

_COMMAND = """
import os, pkgutil, time
from contextlib import suppress
from pathlib import Path
from evosteer.studies.cli.main import main

place, _, name = {after!r}.rpartition(".")
owner, command, calls = pkgutil.resolve_name("evosteer." + place), os.getpid(), []
function = getattr(owner, name)

def gated(*arguments, **options):
    result = function(*arguments, **options)
    calls.append(None)
    if {when}:
        with suppress(FileNotFoundError):  # the gate is open
            Path({gate!r}, str(os.getpid())).touch()
        while Path({gate!r}).exists():
            time.sleep(0.02)
    return result

setattr(owner, name, gated)
main()
"""
IN_A_WORKER = "os.getpid() != command"


class Held:
    def __init__(self, command, gate):
        self.command, self._gate = command, gate

    @property
    def waiting(self):
        """The ids of the processes at the gate."""
        return [int(path.name) for path in self._gate.iterdir()]

    def release(self):
        """Let it go on to its end, and return what it printed."""
        self._gate.rename(self._gate.with_suffix(".open"))
        return self.command.communicate(timeout=600)[0]

    def kill(self):
        """Only the command itself. It returns once the workers have noticed, and gone too."""
        self.command.kill()
        self.command.communicate(timeout=600)
        assert self.command.returncode == -9


@contextmanager
def held(*arguments, after, when="True", **options):
    """Run `platform` until a call of the function `after` returns `when` that expression holds.

    `after` is such as "tracking.store.Store.add". The expression may use its `arguments`, `len(calls)` and `Path`.
    """
    gate = Path(tempfile.mkdtemp(dir=".")).resolve()
    code = _COMMAND.format(after=after, when=when, gate=str(gate))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with process([sys.executable, "-c", code, *arguments], **output, **options) as command:
        stopped = Held(command, gate)
        wait_until(lambda: stopped.waiting or command.poll() is not None)
        assert stopped.waiting, f"it never came to {after}:\n{command.stdout.read()}"
        yield stopped
