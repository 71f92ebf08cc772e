"""The libraries and files that source text asks for with `Require` and `Load`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from whytac.coq.syntax.sentences import find_commands, iterate_command_tokens
from whytac.tactics.lexer import is_name

# A sentence without one of these words has no effect on what a file depends on.
REQUIREMENT_WORDS = re.compile(r"Require|Load|Cd")


class RequiredName(NamedTuple):
    """One `name` of `From root Require name`. `root` is empty without `From`."""

    root: str
    name: str


class Requirements(NamedTuple):
    """The arguments of a text's `Require`, `Load`, and `Cd` or `Add LoadPath` commands."""

    libraries: list[RequiredName]
    loaded_names: list[str]
    directories: list[str]


def parse_path_argument(tokens: list[str]) -> str:
    """Return the path that the `tokens` of a `Load` or `Cd` command name, as a string or a name."""
    strings = [token[1:-1] for token in tokens if token.startswith('"')]
    return '"'.join(strings) if strings else "".join(tokens[1:-1][-1:])


def _parse_require(tokens: list[str]) -> Iterator[RequiredName]:
    """Yield the names in the `tokens` of a `Require` command."""
    root, depth = tokens[1] if tokens[0] == "From" else "", 0
    for token in tokens[tokens.index("Require") + 1 :]:
        # Parentheses hold import filters.
        depth += (token == "(") - (token == ")")
        if depth == 0 and is_name(token) and token not in ("Import", "Export"):
            yield RequiredName(root=root, name=token)


def parse_requirements(source: str) -> Requirements:
    """Return what the commands of `source` require and load, and where they look."""
    requirements = Requirements(libraries=[], loaded_names=[], directories=[])
    for command in find_commands(source, REQUIREMENT_WORDS):
        match tokens := list(iterate_command_tokens(command.text)):
            case ["Require", *_] | ["From", _, "Require", *_]:
                requirements.libraries.extend(_parse_require(tokens))
            case ["Load", _, _, *_]:
                requirements.loaded_names.append(parse_path_argument(tokens))
            case ["Cd", _, _, *_] | ["Add", "LoadPath", *_]:
                requirements.directories.append(parse_path_argument(tokens))
    return requirements
