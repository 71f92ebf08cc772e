"""The recorder's output for a file's sentences, so that they can run uninstrumented next time."""

from contextlib import suppress

from whytac.base import archive
from whytac.base.errors import WhytacError
from whytac.base.files import evict_oldest, get_cache_directory
from whytac.coq.syntax.instrumentation import InstrumentationLevel

_MAX_FILES, _MAX_CHARACTERS = 200, 32 * 2**20
# Less output than this is faster to record again than to save.
_MIN_CHARACTERS_TO_SAVE = 20_000
_ARCHIVE_KIND = "transcript"

_Entries = dict[str, tuple[InstrumentationLevel, str]]


class RecordingCache:
    """A least-recently-used cache, stored under `name`, which must identify the dependencies.

    A key must identify a sentence and all sentences before it.
    """

    def __init__(self, name: str) -> None:
        self._path = get_cache_directory("transcripts") / name
        self._entries: _Entries = {}
        with suppress(WhytacError):
            self._entries = archive.load_archive(self._path, _ARCHIVE_KIND, _Entries)
        self._size = sum(len(output) for _, output in self._entries.values())
        self._unsaved_size = 0

    def get(self, key: str) -> tuple[InstrumentationLevel, str] | None:
        """Return the level and the output stored under `key`, or None."""
        if entry := self._entries.pop(key, None):
            self._entries[key] = entry
        return entry

    def put(self, key: str, level: InstrumentationLevel, output: str) -> None:
        """Store `level` and `output` under `key`, and evict entries beyond the size limit."""
        self._entries[key] = level, output
        self._size += len(output)
        self._unsaved_size += len(output)
        while self._size > _MAX_CHARACTERS and self._entries:
            self._size -= len(self._entries.pop(next(iter(self._entries)))[1])

    def save(self) -> None:
        """Write the entries to disk if enough is new. A failure to write is ignored."""
        if self._unsaved_size >= _MIN_CHARACTERS_TO_SAVE:
            self._unsaved_size = 0
            with suppress(WhytacError):
                archive.save_archive(self._path, _ARCHIVE_KIND, self._entries)
                evict_oldest(self._path.parent, _MAX_FILES)
