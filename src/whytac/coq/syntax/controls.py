"""The control flags that may precede any command: `Time`, `Fail`, `Redirect "f"` and the like."""

import re
from typing import NamedTuple

from whytac.tactics.lexer import find_comment_end

# Two adjacent quotes stand for one quote inside a string.
STRING_PATTERN = r'(?:"[^"]*")+'
_NUMBER = re.compile(r"0[xX][\da-fA-F_]+|\d[\d_]*")
_STRING = re.compile(STRING_PATTERN)
_BLANK = re.compile(r"[ \t\r\n]*")
# The patterns of each flag's arguments. An argument that is absent is skipped.
_ARGUMENTS = {
    "Time": (),
    "Instructions": (),
    "Fail": (),
    "Succeed": (),
    "Timeout": (_NUMBER,),
    "AllocLimit": (_NUMBER, re.compile(r"[Mk]w")),
    "Redirect": (_STRING,),
    "Profile": (_STRING,),
}
_FLAG_NAME = re.compile(rf"(?:{'|'.join(_ARGUMENTS)})(?![\w']|\.\w)")


class ControlFlag(NamedTuple):
    """One flag. `start` and `end` are offsets that span its name and its arguments."""

    name: str
    start: int
    end: int

    @property
    def undoes_command(self) -> bool:
        """Whether the command under this flag has no effect on Coq's state."""
        return self.name in ("Fail", "Succeed")


def skip_blanks(source: str, offset: int) -> int:
    """Return the first offset from `offset` on that is outside white space and closed comments."""
    while True:
        blank = _BLANK.match(source, offset)
        offset = blank.end() if blank else offset
        end = find_comment_end(source, offset) if source.startswith("(*", offset) else None
        if end is None:
            return offset
        offset = end


def parse_control_flags(source: str, offset: int = 0) -> tuple[list[ControlFlag], int]:
    """Return the flags of the sentence at `offset`, and the offset of the command after them."""
    flags = []
    offset = skip_blanks(source, offset)
    while name := _FLAG_NAME.match(source, offset):
        end = name.end()
        for pattern in _ARGUMENTS[name[0]]:
            if argument := pattern.match(source, skip_blanks(source, end)):
                end = argument.end()
        flags.append(ControlFlag(name=name[0], start=offset, end=end))
        offset = skip_blanks(source, end)
    return flags, offset
