"""Lays out a rule's body as small trees, for the rule book to draw."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.corpus.nodes import NodeRegion
from whytac.explaining import lexicon
from whytac.explaining.english import sort_patterns_for_display
from whytac.rules.binary import BinaryPredicate
from whytac.rules.clause import Literal, Pattern, Rule
from whytac.rules.predicates import PREDICATES
from whytac.tactics.templates import parse_template

# In pixels.
_COLUMN_WIDTH, _ROW_HEIGHT, _TOP_MARGIN, _BOTTOM_MARGIN, _NOTE_HEIGHT = 148, 58, 18, 16, 12
_MAX_BOX_TEXT_LENGTH = 16
# CSS classes of templates/rulebook.html.
_BOX_STYLES = {
    NodeRegion.GOAL: "goal",
    NodeRegion.HYP: "hyp",
    NodeRegion.STEP: "step",
    NodeRegion.GLOBAL: "global",
}
_TREE_EDGE_STYLES = {BinaryPredicate.CHILD: "child", BinaryPredicate.DESCENDANT: "above"}


class Box(NamedTuple):
    """One variable, centered at `x` and `y`. `notes` are its unary predicates."""

    x: int
    y: int
    text: str
    notes: list[str]
    style: str


class Line(NamedTuple):
    """One binary literal."""

    start: Box
    end: Box
    style: str
    text: str


class Diagram(NamedTuple):
    """A rule's boxes and lines, and their total size in pixels."""

    width: int
    height: int
    boxes: list[Box]
    lines: list[Line]


def build_diagram(rule: Rule) -> Diagram:
    """Return the diagram of `rule`, with its patterns side by side."""
    slot_names = parse_template(rule.tactic).slot_names
    boxes, lines, column_count = list[Box](), list[Line](), 0
    for pattern in sort_patterns_for_display(rule.body):
        depths = _compute_depths(pattern)
        pattern_boxes = list(_generate_boxes(pattern, depths, column_count, slot_names))
        boxes += pattern_boxes
        lines += (
            _create_line(literal, pattern_boxes)
            for literal in pattern.literals
            if len(literal.variables) == 2
        )
        column_count += max(map(depths.count, depths))
    bottoms = (box.y + _BOTTOM_MARGIN + _NOTE_HEIGHT * len(box.notes) for box in boxes)
    return Diagram(
        width=column_count * _COLUMN_WIDTH, height=max(bottoms, default=0), boxes=boxes, lines=lines
    )


def _get_tree_edge_style(literal: Literal) -> str | None:
    """Return the style of a `literal` whose second node is below its first, or else None."""
    test = PREDICATES[literal.predicate].test
    return _TREE_EDGE_STYLES.get(test) if isinstance(test, BinaryPredicate) else None


def _compute_depths(pattern: Pattern) -> list[int]:
    """Return the row of each variable: below its ancestors, and bounded even for a cycle."""
    depths = [0] * len(pattern.variables)
    for _ in pattern.variables[1:]:
        for literal in filter(_get_tree_edge_style, pattern.literals):
            ancestor, descendant = literal.variables
            depths[descendant] = min(max(depths[descendant], depths[ancestor] + 1), len(depths))
    return depths


def _generate_boxes(
    pattern: Pattern, depths: Sequence[int], first_column: int, slot_names: Sequence[str]
) -> Iterator[Box]:
    """Yield the box of each variable of `pattern`, in the columns from `first_column`."""
    for index, (variable, depth) in enumerate(zip(pattern.variables, depths, strict=True)):
        column = first_column + depths[:index].count(depth)
        yield Box(
            x=column * _COLUMN_WIDTH + _COLUMN_WIDTH // 2,
            y=depth * _ROW_HEIGHT + _TOP_MARGIN,
            text=_format_box_text(pattern, index, slot_names)[:_MAX_BOX_TEXT_LENGTH],
            notes=[
                literal.predicate.removeprefix("is_").replace("_", " ")
                for literal in pattern.literals
                if literal.variables == (index,)
            ],
            style=_BOX_STYLES[variable.region] + " negated" * pattern.negated,
        )


def _format_box_text(pattern: Pattern, index: int, slot_names: Sequence[str]) -> str:
    """Return the label of the variable at `index`, after its slot's name if it is an argument."""
    variable = pattern.variables[index]
    label = lexicon.shorten_identifier(variable.label)
    if index < len(pattern.arguments) and pattern.arguments[index] < len(slot_names):
        return slot_names[pattern.arguments[index]] + (f": {label}" if label else "")
    return f"after {label}" if variable.region == NodeRegion.STEP else label or "any"


def _create_line(literal: Literal, boxes: Sequence[Box]) -> Line:
    """Return the line for the binary `literal`, whose variables index `boxes`."""
    start, end = (boxes[variable] for variable in literal.variables)
    if style := _get_tree_edge_style(literal):
        return Line(start=start, end=end, style=style, text="")
    is_equality = PREDICATES[literal.predicate].test is BinaryPredicate.EQUAL
    text = "=" if is_equality else literal.predicate.replace("_", " ")
    return Line(start=start, end=end, style="link", text=text)
