"""Audio in blocks on a fixed grid, of which the latest are kept.

Lossy decoders carry state, so what they give depends on where they began. Here a block is always
decoded from the same point before it, which makes every sample the same however it is asked for.
"""

import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

import numpy as np

from fewcall.audio.reader import Reader, Unreadable
from fewcall.audio.source import Audio, Samples

BLOCK_SAMPLES = 1 << 18
_SPARE_BLOCKS = 6
_BLOCKS_A_READER, _MOST_BLOCKS_A_READER = 3, 40
_SHARED_BLOCKS = 96  # 100 MB, which holds the whole of a span with its margins
_MAX_BLOCKS = 1 << 22


class BlockCache:
    """Keeps `spare` blocks and a few for each reading thread, so that nearby reads load nothing twice.

    It keeps more once blocks are wanted again, as when a search goes back for the edges of its calls.
    """

    def __init__(self, spare: int) -> None:
        self._lock = threading.Lock()
        self._blocks: dict[int, Samples] = {}
        self._dropped: deque[int] = deque(maxlen=_MOST_BLOCKS_A_READER)
        self._reading = 0
        self._spare = self._capacity = spare

    def read(self, start: int, stop: int, load: Callable[[int], Samples]) -> Samples:
        """Samples [start, stop), or as many as there are. `load` gives the block that begins at a sample."""
        with self._lock:
            self._reading += 1
            self._capacity = max(self._capacity, self._spare + _BLOCKS_A_READER * self._reading)
        try:
            samples = np.empty(stop - start, np.float32)
            at = start
            while at < stop:
                index, offset = divmod(at, BLOCK_SAMPLES)
                part = self.block(index, load)[offset : offset + stop - at]
                if not len(part):
                    break
                samples[at - start : at - start + len(part)] = part
                at += len(part)
            return samples[: at - start]
        finally:
            with self._lock:
                self._reading -= 1

    def block(self, index: int, load: Callable[[int], Samples]) -> Samples:
        with self._lock:
            if index in self._blocks:
                return self._blocks[index]
        block = load(index * BLOCK_SAMPLES)
        with self._lock:
            self._blocks[index] = block
            if index in self._dropped:
                self._capacity = max(self._capacity, _MOST_BLOCKS_A_READER * self._reading)
            while len(self._blocks) > self._capacity:
                self._dropped.append(next(iter(self._blocks)))
                del self._blocks[self._dropped[-1]]
        return block

    def clear(self) -> None:
        with self._lock:
            self._blocks.clear()


class CachedAudio:
    """An `Audio` that several searchers read, and that is decoded once for them all."""

    def __init__(self, audio: Audio) -> None:
        self.name, self.rate, self.n_samples = audio.name, audio.rate, audio.n_samples
        self._audio, self._cache = audio, BlockCache(_SHARED_BLOCKS)

    def read(self, start: int, stop: int) -> Samples:
        return self._cache.read(start, stop, self._load)

    def _load(self, start: int) -> Samples:
        return self._audio.read(start, min(start + BLOCK_SAMPLES, self.n_samples))


class BlockReader(Reader):
    """A reader of compressed audio."""

    def __init__(self) -> None:
        self._cache = BlockCache(_SPARE_BLOCKS)

    @abstractmethod
    def decode(self, start: int) -> Samples:
        """The block that begins at `start`; shorter, or empty, where the file ends or is damaged."""

    def read(self, start: int, stop: int) -> Samples:
        samples = self._cache.read(start, stop, self.decode)
        if len(samples) < stop - start:
            seconds = (start + len(samples)) / self.stream.rate
            raise Unreadable(f"it is damaged at {seconds:.1f} s, or its drive has gone. Copy it again.")
        return samples

    def close(self) -> None:
        self._cache.clear()

    def decodable_samples(self, stated: int | None) -> int:
        """Where decoding really ends, which for a sound file takes one block to confirm."""
        low, high = 0, _MAX_BLOCKS  # the first block that is not full lies in [low, high]
        if stated is not None:
            last = min(high, stated // BLOCK_SAMPLES)
            held = len(self._block(last))
            low, high = last if held else low, high if held == BLOCK_SAMPLES else last
        while low < high:
            middle = min((low + high) // 2, 2 * low + 1)
            if len(self._block(middle)) == BLOCK_SAMPLES:
                low = middle + 1
            else:
                high = middle
        return low * BLOCK_SAMPLES + len(self._block(low))

    def _block(self, index: int) -> Samples:
        return self._cache.block(index, self.decode)
