"""Where a local model's GGUF file comes from: the embedded model, a path, or the Hugging Face hub."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from ....platform.digests import digest
from ....platform.errors import InputError
from .errors import ModelDownloadError

EMBEDDED = "HuggingFaceTB/SmolLM2-135M-Instruct"
_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
_EMBEDDED_FILE = "SmolLM2-135M-Instruct-Q8_0-v1.gguf"  # the name changes whenever the conversion does
_SOURCES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_HUB_FILE = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)/(?P<file>[^@]+)(?:@(?P<revision>.+))?")


def cache_folder() -> Path:
    return Path(os.environ.get("EVOSTEER_CACHE") or user_cache_path("evosteer", appauthor=False)).expanduser()


@dataclass(frozen=True)
class ModelFile:
    name: str
    """What follows "local:"; empty for the embedded model."""
    folder: Path
    known_checksum: str | None = None
    """What the file held when it was last here, so that its runs are found and replayed without it."""

    @property
    def path(self) -> Path:
        return self.folder / Path(self.name).expanduser()

    @property
    def shown(self) -> str:
        return Path(self.name or _EMBEDDED_FILE).name

    @property
    def on_disk(self) -> bool:
        return bool(self.name) and self.path.is_file()

    def identity(self) -> str:
        """A file on disk is known by its content, and one on the hub by its name."""
        if not self.name:
            return f"{EMBEDDED}@{_REVISION}/{_EMBEDDED_FILE}"
        if self.on_disk:
            return _checksum(self.path)
        return self.known_checksum or "hub:" + self._on_hub()[0]

    def fetch(self, say: Callable[[str], None]) -> Path:
        """The file, downloaded and converted if need be."""
        if not self.name:
            return _embedded(say)
        if self.on_disk:
            return self.path
        hub = self._on_hub()
        return _download(hub["repo"], hub["file"], hub["revision"], say)

    def _on_hub(self) -> re.Match[str]:
        hub = _HUB_FILE.fullmatch(self.name)
        is_path = self.known_checksum or self.path.parent.is_dir()
        if not hub or is_path:
            raise InputError(f"model: there is no file {self.path}; a file on the hub is OWNER/REPO/FILE.gguf")
        return hub


def _embedded(say: Callable[[str], None]) -> Path:
    path = cache_folder() / _EMBEDDED_FILE
    if not path.is_file():
        from filelock import FileLock

        from .convert import convert_to_gguf

        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise InputError(
                f"the embedded model cannot be kept in {path.parent}, which is read-only; "
                "set EVOSTEER_CACHE and HF_HOME to folders that can be written"
            )
        with FileLock(path.with_suffix(".lock")):
            if not path.is_file():  # unless another process has just made it
                sources = {name: _download(EMBEDDED, name, _REVISION, say) for name in _SOURCES}
                say(f"Converting the embedded model, once, into {path} …")
                convert_to_gguf(sources, partial := path.with_suffix(".partial"))
                with partial.open("rb+") as written:
                    os.fsync(written.fileno())
                partial.replace(path)
    return path


def _download(repo: str, file: str, revision: str | None, say: Callable[[str], None]) -> Path:
    """A file that is in the hub's cache is used as it is, with no request."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        if isinstance(cached := try_to_load_from_cache(repo, file, revision=revision), str):
            return Path(cached)
        if not file.endswith(".json"):
            say(f"Downloading {file} from {repo} on the Hugging Face hub …")
        return Path(hf_hub_download(repo, file, revision=revision))
    except HFValidationError:
        raise InputError(f"model: {repo}/{file} is neither a file here nor a name on the hub") from None
    except Exception as error:  # each of the hub's transports has errors of its own
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ModelDownloadError(
            f"the model could not be downloaded: {repo}/{file} ({cause}).\n"
            "  The other controllers' results are kept. Check the model's name and the connection to the Hugging "
            'Face hub (HF_ENDPOINT names a mirror), and run again; or use a file of your own, "local:PATH.gguf".'
        ) from None


def _checksum(path: Path) -> str:
    """Hashing gigabytes is slow, so the result is remembered until the file is touched."""
    status = path.stat()
    state = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    note = cache_folder() / "checksums" / digest(state)
    if note.is_file() and len(checksum := note.read_text()) == 64:
        return checksum
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):  # a read-only home
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(checksum)
    return checksum
