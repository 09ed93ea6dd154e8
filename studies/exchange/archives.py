"""Reading folders and archives that came from strangers."""

import gzip
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from ...platform.errors import InputError
from ...platform.limits import check_limit

SUFFIXES = (".zip", ".tgz", ".tar.gz", ".tar")
_MEMBERS = 200_000
_GROWTH = 100
_ALWAYS_ALLOWED_BYTES = 200_000_000
_LARGEST_READ = 1 << 20
_NAME_LENGTH = 1000


def is_archive(path: Path) -> bool:
    return path.is_file() and (path.name.lower().endswith(SUFFIXES) or zipfile.is_zipfile(path))


def inside(folder: Path, relative: str) -> Path:
    """The place in the folder that a stranger's path names, written with either kind of slash."""
    named = PureWindowsPath(relative)
    path = folder.joinpath(*named.parts)
    plain = relative.isprintable() and len(relative) < _NAME_LENGTH and ":" not in relative
    if not plain or named.anchor or not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
        raise InputError(f"the path {relative[:200]!r} does not stay inside its folder")
    return path


def read_small(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise InputError(f"the file {path.name!r} is missing")
    check_limit(path.stat().st_size, limit, "bytes")
    return path.read_bytes()


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder with the archive's plain files. Links are left out, and the size is bounded."""
    with tempfile.TemporaryDirectory(prefix="evosteer-") as name:
        folder = Path(name).resolve()
        room = max(_GROWTH * archive.stat().st_size, _ALWAYS_ALLOWED_BYTES)
        room, total = min(room, shutil.disk_usage(folder).free * 9 // 10), 0
        members = _zip_members if zipfile.is_zipfile(archive) else _tar_members
        try:
            for count, (member, size, content) in enumerate(members(archive), 1):
                check_limit(count, _MEMBERS, "files in an archive")
                check_limit(total := total + size, room, "unpacked bytes")
                if content:
                    path = inside(folder, member)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with content, path.open("wb") as file:
                        shutil.copyfileobj(content, file)
        except (
            *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError),
            *(RuntimeError, FileExistsError, IsADirectoryError, NotADirectoryError),
        ) as error:
            raise InputError(
                f"this is not an intact .zip, .tar or .tar.gz archive: {str(error)[:200]!r}"
            ) from None
        yield folder


def _zip_members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            # Python unpacks the other methods without any bound on memory.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                raise InputError("the archive is encrypted or not packed by zip's usual method; unpack it first")
            yield member.filename, member.file_size, None if member.is_dir() else opened.open(member)


def _tar_members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    plain = archive.name.lower().endswith(".tar")
    with (
        archive.open("rb") if plain else _SmallReads(archive) as file,
        tarfile.open(fileobj=file, mode="r:") as opened,
    ):
        while member := opened.next():
            yield member.name, max(member.size, 0), opened.extractfile(member) if member.isreg() else None
            vars(opened)["members"].clear()  # their names could be of any length


class _SmallReads(gzip.GzipFile):
    """tarfile reads a header whole, however long it claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= _LARGEST_READ:
            raise tarfile.ReadError("a header is too long")
        return super().read(size)
