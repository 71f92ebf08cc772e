"""Rewriting source text so that Coq writes no file outside its working directory."""

import re
from collections.abc import Iterator, Mapping, Sequence

from whytac.coq.syntax.controls import parse_control_flags
from whytac.coq.syntax.requirements import parse_path_argument
from whytac.coq.syntax.sentences import Sentence, find_commands, iterate_command_tokens
from whytac.tactics.lexer import splice_text

# Only an optimization: each command that is rewritten contains one of these.
_TRIGGER_WORDS = re.compile(r"Redirect|Profil|Extraction|Universes|Dump|Write|Load|Cd")
_WRITING_FLAGS = ("Redirect", "Profile")
_WRITING_OPTIONS = (
    ["Extraction", "Output", "Directory"],
    ["NativeCompute", "Profile", "Filename"],
    ["NativeCompute", "Profiling"],
    ["Dump", "Arith"],
)


def is_writing_option(tokens: Sequence[str]) -> bool:
    """Return whether `tokens` start with the name of an option that makes Coq write a file."""
    return any(list(tokens[: len(option)]) == option for option in _WRITING_OPTIONS)


def _is_writing_command(tokens: list[str]) -> bool:
    """Return whether the command with these `tokens` writes files, or sets where they go.

    No such command changes anything that a later sentence can depend on.
    """
    match tokens:
        case ["Set", *option] | ["Export", "Set", *option]:
            return is_writing_option(option)
        case ["Cd", argument, *_]:
            return argument[0] in '".'
        case ["Extraction", argument, *_]:
            return argument[0] == '"' or argument in ("Library", "TestCompile")
        case ["Print", "Universes", *rest] | ["Print", "Sorted", "Universes", *rest]:
            return any(token[0] == '"' for token in rest)
        case (
            ["Separate", "Extraction", *_]
            | ["Recursive", "Extraction", "Library", *_]
            | ["Write", "State", *_]
        ):
            return True
    return False


def _blank_out(text: str) -> str:
    """Return white space with the same length and line breaks as `text`."""
    return re.sub(r"[^\n]", " ", text)


def _generate_edits(
    command: Sentence, loaded_copies: Mapping[str, str]
) -> Iterator[tuple[str, int, int]]:
    """Yield the edits that make `command` harmless, as a new text with a start and an end."""
    text, start = command.text, command.start
    tokens = list(iterate_command_tokens(text))
    if _is_writing_command(tokens):
        yield _blank_out(text), start, command.end
        return
    flags, command_offset = parse_control_flags(text)
    for flag in flags:
        if flag.name in _WRITING_FLAGS and text[flag.end - 1] == '"':
            yield _blank_out(text[flag.start : flag.end]), start + flag.start, start + flag.end
    if tokens[:1] == ["Load"] and len(tokens) > 2:
        name = parse_path_argument(tokens)
        if name in loaded_copies.values():
            return
        # Coq's working directory has no sources, so Coq reports a name without a copy as missing.
        path = loaded_copies.get(name) or "./" + re.sub(r"[^\w.]", "_", name)
        quoted, newlines = path.replace('"', '""'), "\n" * text.count("\n", command_offset)
        yield f'Load "{quoted}"{newlines}.', start + command_offset, command.end


def remove_side_effects(source: str, loaded_copies: Mapping[str, str]) -> str:
    """Return `source` without what writes files, with every remaining sentence on the same line.

    A command under `Redirect` or `Profile` stays. `loaded_copies` maps the argument of each `Load`
    to the path of a copy of that file which has been rewritten in the same way.
    """
    commands = find_commands(source, _TRIGGER_WORDS)
    return splice_text(
        source, (edit for command in commands for edit in _generate_edits(command, loaded_copies))
    )
