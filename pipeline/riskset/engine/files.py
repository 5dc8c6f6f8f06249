"""Files that appear whole or not at all, and that only those can read who can read what they were made from."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from riskset.engine.scratch import PRIVATE_NAME, private_folder
from riskset.errors import ConfigError


@contextmanager
def replacing(file: Path, made_from: Sequence[Path] | None) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` if the block succeeds. Unknown origins make it private."""
    file = file.expanduser().resolve()
    if file.exists() and not file.is_file():
        raise ConfigError(f"{file} is not a file. Name the file to write.")
    with private_folder(file.parent) as folder:
        draft = folder / f"draft{''.join(file.suffixes)}"
        yield draft
        if file.exists():
            shutil.copymode(file, draft)
        if made_from is None:
            draft.chmod(draft.stat().st_mode & stat.S_IRWXU)
        restrict(draft, made_from or [])
        draft.replace(file)


def restrict(path: Path, made_from: Sequence[Path]) -> None:
    """Shut out the group, and all others, unless they can read every file of `made_from`."""
    if shut_out := excess_access(path, made_from):
        # A file system without modes, such as a Windows share, refuses; its server decides who may read.
        with suppress(PermissionError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~shut_out)


def excess_access(path: Path, made_from: Sequence[Path]) -> int:
    """The bits of its mode that open `path` to people who cannot read all of `made_from`."""
    files = {file.resolve() for file in made_from if file.exists()}
    # A folder above both guards both, and a private one holds only temporary results.
    folders = {folder for file in files for folder in file.parents} - set(path.resolve().parents)
    gates = [(file, stat.S_IROTH, stat.S_IRGRP) for file in files]
    gates += [(folder, stat.S_IXOTH, stat.S_IXGRP) for folder in folders if not PRIVATE_NAME.fullmatch(folder.name)]
    own, excess = path.stat(), 0
    for gate, to_others, to_group in gates:
        given = gate.stat()
        if not (given.st_mode & to_others and given.st_mode & to_group):
            admits_group = given.st_mode & to_group and given.st_gid == own.st_gid and not _has_access_list(gate)
            excess |= stat.S_IRWXO if admits_group else stat.S_IRWXO | stat.S_IRWXG
    return own.st_mode & excess


def _has_access_list(path: Path) -> bool:
    """If so, the group's bits in its mode may stand for named users instead."""
    with suppress(OSError):
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(path)
    return False
