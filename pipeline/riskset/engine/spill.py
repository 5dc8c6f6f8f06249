"""Batches that wait on disk between passes."""

import mmap
import pickle
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from riskset.errors import RisksetError

ALIGNMENT = 64


@dataclass(frozen=True)
class SpilledBatch:
    """The file holds only the arrays' bytes; what they mean stays here."""

    file: Path
    skeleton: bytes
    sizes: tuple[int, ...]

    def load(self) -> Any:
        with self.file.open("rb") as file:
            mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        starts = accumulate(map(_padded, self.sizes), initial=0)
        buffers = [mapped[start : start + size] for start, size in zip(starts, self.sizes, strict=False)]
        return pickle.loads(self.skeleton, buffers=buffers)


def spill(batch: object, path: Path) -> SpilledBatch:
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    sizes = tuple(buffer.raw().nbytes for buffer in buffers)
    try:
        with path.open("wb") as file:
            for buffer, size in zip(buffers, sizes, strict=True):
                file.writelines([buffer.raw(), bytes(_padded(size) - size)])
    except OSError as error:
        raise RisksetError(f"Cannot write scratch files: {error.strerror}. Set resources.temp_directory.") from None
    return SpilledBatch(path, skeleton, sizes)


def _padded(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
