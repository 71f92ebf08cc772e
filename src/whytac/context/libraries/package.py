"""An installed package, and the cache of its recorded proofs: a manifest and an example index."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.base import archive
from whytac.base.array_cache import load_or_compute
from whytac.base.errors import WhytacError
from whytac.base.files import compute_digest, evict_oldest, get_cache_directory, get_file_stamp
from whytac.coq.recording.batch import Recording
from whytac.coq.recording.lemmas import RECORDING_VERSION
from whytac.corpus.locations import StepLocations
from whytac.corpus.tables import Corpus, concatenate_corpora
from whytac.ranking.binned_features import WEIGHTS_SHAPE
from whytac.ranking.compiled_model import CODE_VERSION, CompiledModel
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.score import Scorer, index_rules
from whytac.ranking.settings import Settings

CACHE_KIND = "libraries"
_MANIFEST_KIND = "library-manifest"
# A file whose recording was started this many times, and never ended, is not tried again.
_MAX_ATTEMPTS = 3
# The previous index is kept for a process that has just read the previous manifest.
_MAX_INDEXES = 2


class LibraryStatus(msgspec.Struct, kw_only=True):
    """The progress of recording the library whose `.vo` file has the digest `stamp`."""

    stamp: str
    # How many recordings were started since the last one that ended.
    attempt_count: int = 0
    # Whether the manifest's index has all that could be recorded of it.
    is_indexed: bool = False


class Manifest(msgspec.Struct, kw_only=True):
    """The key of a package's current index, if it has one, and each library's status by name."""

    code_version: str = compute_digest(CODE_VERSION, RECORDING_VERSION)
    index_key: str = ""
    statuses: dict[str, LibraryStatus] = {}


class Package(NamedTuple):
    """A top-level `directory` of Coq's default load path, such as `user-contrib/stdpp`."""

    directory: Path

    @property
    def _cache_kind(self) -> str:
        """The directory of its indexes, relative to the cache."""
        return f"{CACHE_KIND}/{self.directory.name}-{compute_digest(str(self.directory))}"

    @property
    def _manifest_path(self) -> Path:
        """The path of its `Manifest`. The name is hidden, which exempts it from eviction."""
        return get_cache_directory(self._cache_kind) / ".manifest"

    def get_source_path(self, library: str) -> Path:
        """Return the path of the `.v` file of `library`, a logical name in this package."""
        return self.directory.parent / f"{library.replace('.', '/')}.v"

    def compute_stamp(self, library: str) -> str:
        """Return a digest that changes when `library` is reinstalled; "" if it has no source."""
        path = self.get_source_path(library)
        try:
            return compute_digest(get_file_stamp(path), get_file_stamp(path.with_suffix(".vo")))
        except WhytacError:
            return ""

    def load_manifest(self) -> Manifest:
        """Return the cached manifest, or an empty one if it is outdated or its index is gone."""
        empty = Manifest()
        with suppress(WhytacError):
            manifest = archive.load_archive(self._manifest_path, _MANIFEST_KIND, Manifest)
            index_path = self._manifest_path.parent / manifest.index_key
            if manifest.code_version == empty.code_version and index_path.exists():
                return manifest
        return empty

    def save_manifest(self, manifest: Manifest) -> None:
        """Replace the cached manifest with `manifest`, atomically."""
        archive.save_archive(self._manifest_path, _MANIFEST_KIND, manifest)

    def list_pending(self, manifest: Manifest, libraries: Iterable[str]) -> list[str]:
        """Return those of `libraries` that have a source and that `manifest` leaves to record."""

        def is_pending(library: str) -> bool:
            """Return whether `library` is new, reinstalled, or unindexed with attempts left."""
            status, stamp = manifest.statuses.get(library), self.compute_stamp(library)
            if status is None or status.stamp != stamp:
                return bool(stamp)
            return not status.is_indexed and status.attempt_count < _MAX_ATTEMPTS

        return list(filter(is_pending, libraries))

    def save_index(self, recordings: Sequence[Recording]) -> str:
        """Cache a model with the steps of `recordings` and no weights, and return its key."""

        def build_model() -> CompiledModel:
            """Return the model that adds examples to the ranker, and nothing to a score."""
            parts = dict.fromkeys(part for recording in recordings for part in recording.parts)
            corpus = concatenate_corpora([Corpus.load(part) for part in parts])
            weights = np.zeros(WEIGHTS_SHAPE, np.float32)
            return CompiledModel(
                settings=Settings(),
                locations=StepLocations.from_corpus(corpus),
                scorer=Scorer(rule_index=index_rules([]), feature_weights=weights),
                encoded_rules=[],
                examples=CorpusReplay(corpus).build_example_index(np.arange(len(corpus.steps))),
            )

        key = compute_digest(CODE_VERSION, [recording.key for recording in recordings])
        load_or_compute(self._cache_kind, key, CompiledModel, build_model)
        evict_oldest(self._manifest_path.parent, _MAX_INDEXES)
        return key

    def load_index(self, key: str) -> CompiledModel:
        """Return the model that `save_index` cached as `key`. Raise WhytacError if unreadable."""

        def discard_index() -> CompiledModel:
            """Delete the unreadable index, so that the next job builds it again, and raise."""
            path = self._manifest_path.parent / key
            path.unlink(missing_ok=True)
            raise WhytacError(f"{path}: the index of {self.directory} is missing or damaged")

        return load_or_compute(self._cache_kind, key, CompiledModel, discard_index)
