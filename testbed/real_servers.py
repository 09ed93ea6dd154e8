"""Ollama and llama.cpp's server on loopback, with their default settings and no way out.

`programs` holds a conda environment for each. In a shared one, Ollama loads llama.cpp's libraries and crashes.
"""

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from .processes import free_port

MODEL = "embedded"
# So small a model cannot follow a request for a labelled line. So each server holds it to a short number.
_GRAMMAR = 'root ::= "Recommended step size: 0." [0-9] [1-9]'
_MODELFILE = '''FROM {model}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
The step size should be 0."""
PARAMETER stop """
"""
PARAMETER stop " "
PARAMETER stop "."
PARAMETER stop ","
PARAMETER stop "%"
PARAMETER stop "-"
PARAMETER top_k 1
PARAMETER num_thread 1
'''


@contextmanager
def ollama(programs: Path, model: Path, folder: Path) -> Iterator[str]:
    """Yield its address."""
    port = free_port()
    own = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with _serving([programs / "ollama/bin/ollama", "serve"], port, "/api/version", folder, own) as environment:
        (folder / "Modelfile").write_text(_MODELFILE.format(model=model))
        create = [programs / "ollama/bin/ollama", "create", MODEL]
        subprocess.run(create, cwd=folder, env=environment, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def llama_cpp(programs: Path, model: Path, folder: Path) -> Iterator[str]:
    port = free_port()
    command = [
        programs / "llama.cpp/bin/llama-server",
        "--model",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--offline",
    ]
    with _serving([*command, "--threads", "1", "--grammar", _GRAMMAR], port, "/health", folder, {}):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def _serving(
    command: Sequence[Path | str], port: int, ready: str, folder: Path, own: dict[str, str]
) -> Iterator[dict[str, str]]:
    """The server's proxy is a socket that never answers, and any request to it is an error."""
    with socket.create_server(("127.0.0.1", 0)) as trap, (folder / "server.log").open("wb") as log:
        proxy = f"http://127.0.0.1:{trap.getsockname()[1]}"
        environment = {"HOME": str(folder), "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, **own}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while not _answers(f"http://127.0.0.1:{port}{ready}"):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.1)
            yield environment
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
        trap.setblocking(False)
        with suppress(BlockingIOError):
            trap.accept()
            raise RuntimeError(f"{command[0]} tried to reach another host")


def _answers(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False
