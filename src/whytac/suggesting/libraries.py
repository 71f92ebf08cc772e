"""The library that defines a global name of the open file's scope."""

from collections.abc import Sequence

from whytac.coq.protocol import query_names
from whytac.coq.recording.document import Document


def find_defining_libraries(document: Document, names: Sequence[str]) -> dict[str, str]:
    """Return the library of each of `names` that is a global. It may be the open file's."""
    launch, libraries = document.launch, {}
    for name, answer in query_names(document, "paths", names):
        _kind, *path = answer.split(".")
        prefixes = (".".join(path[:length]) for length in range(len(path) - 1, 0, -1))
        libraries[name] = next(filter(launch.compiled.__contains__, prefixes), launch.library)
    return libraries
