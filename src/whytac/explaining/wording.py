"""The English template of every predicate and support condition.

A field `{0}` is the term at the predicate's first node; for a variable of the context, that is its
type. `{0:name}` is the hypothesis, variable or lemma itself, and `{0:head}` the term's head symbol.
"""

from typing import NamedTuple

from whytac.rules.unary import MIN_CLOSE_MATCH_NODES, RECENT_HYPOTHESIS_COUNT


class Wording(NamedTuple):
    """The templates for a predicate that holds and for one that does not."""

    affirmed: str
    negated: str


def _parse_wording(template: str) -> Wording:
    """Return the two readings of a `template` that contains one choice `[affirmed|negated]`."""
    prefix, _, rest = template.partition("[")
    choices, _, suffix = rest.partition("]")
    affirmed, negated = choices.split("|")
    return Wording(affirmed=prefix + affirmed + suffix, negated=prefix + negated + suffix)


def _parse_table(templates: dict[str, str]) -> dict[str, Wording]:
    """Return the wording of each predicate; a key may list several, separated by spaces."""
    return {
        predicate: _parse_wording(template)
        for predicates, template in templates.items()
        for predicate in predicates.split()
    }


_RELATION = "{0:name} [states|does not state] a relation whose"
_MATCHES = "{0:name} [matches|does not match] the goal, in its conclusion or an operand,"

# These are true of any term. An affirmed template must stay true to the predicate's negation when
# its first field reads "no hypothesis" or "no term".
WORDINGS = _parse_table(
    {
        "same_name": "{0} [has|does not have] the same head as {1}",
        "same_hyp": "{0} [is|is not] in the same hypothesis as {1}",
        "other_hyp": "{0} [is|is not] in a different hypothesis from {1}",
        "is_goal_root": "{0} [is|is not] the whole goal",
        "is_hyp_root": "{0} [is|is not] a whole hypothesis",
        "goal_above hyp_above": "{0} [contains|does not contain] {1:head}",
        "goal_child hyp_child": "{0} [has|does not have] {1:head} as a direct subterm",
        "goal_left hyp_left": "{0} [comes|does not come] before {1} in the enclosing term",
        "dif": "{0} [is|is not] at a different position from {1}",
        "eq_goal_term eq_hyp_term eq_goal_hyp_term": "{0} [is|is not] the same as {1}",
        "similar_goal_terms": (
            "{0} [is|is not] a variant of {1} with at most one symbol that they do not share"
        ),
        "refers_to": "{0} [refers|does not refer] to {1:name}",
        "is_conclusion": "{0} [is|is not] the conclusion",
        "is_premise": "{0} [is|is not] an explicit premise",
        "is_implication": "{0} [is|is not] headed by `->`",
        "is_scrutinee": "{0} [is|is not] what a `match` inspects",
        "is_last_argument": "{0} [is|is not] last in its enclosing term",
        "is_second_last_argument": "{0} [is|is not] second to last in its enclosing term",
        "is_leaf": "{0} [is|is not] atomic",
        "sides_equal": "{0} [ends|does not end] in two identical arguments",
        "sides_alike": "{0} [ends|does not end] in two compound arguments with the same head",
        "follows": "{0} [is|is not] recognized by matching as an immediate consequence",
        "is_one_of_several": "the last step left [several goals|only this goal]",
        "is_later_goal": "this [is not|is] the first goal that the last step left",
        "is_unchanged": "the last step [did not change|changed] the conclusion",
        "is_contradicted": (
            "{0:name} is [`False` or|neither `False` nor] `~` applied to another hypothesis"
        ),
        "is_proposition": "{0:name} [states|does not state] a proposition",
        "is_data": "{0:name} is [data, not a proof|a proof]",
        "is_newest": "{0:name} [is|is not] last in the context",
        "is_recent": (
            f"{{0:name}} [is|is not] among the last {RECENT_HYPOTHESIS_COUNT} in the context"
        ),
        "is_new": "the last step [added or changed|neither added nor changed the type of] {0:name}",
        "occurs_in_goal": "the goal [mentions|does not mention] {0:name}",
        "is_under_function": (
            "{0:name} [is|is not] a direct argument of a defined function in the goal"
        ),
        "is_inspected": "{0:name} [is|is not] what a `match` in the goal inspects",
        "concludes_goal": (
            "the conclusion of {0:name} [matches the goal|does not match the goal as written]"
        ),
        "left_in_goal": f"{_RELATION} left operand occurs in the goal",
        "right_in_goal": f"{_RELATION} right operand occurs in the goal",
        "fits_closely": f"{_MATCHES} on {MIN_CLOSE_MATCH_NODES} or more symbols",
        "is_determined": f"{_MATCHES} with every variable fixed",
        "premises_held": f"{_MATCHES} with its premises assumed",
        "has_premise": "{0:name} [has a premise|is not written as an implication]",
        "is_equation": "{0:name} [concludes with `=` or|concludes with neither `=` nor] `<->`",
        "shrinks": f"{_RELATION} right operand is smaller than the left",
        "clashes": "{0:name} [is|is not itself] an equation between two different constructors",
        "same_constructor": (
            "{0:name} [is|is not itself] an equation between two uses of one constructor"
        ),
        "rewrites_in": f"{_RELATION} left operand occurs in {{1:name}}",
        "rewrites_back_in": f"{_RELATION} right operand occurs in {{1:name}}",
        "applies_in": "{0:name} [has|does not have] an explicit premise that matches {1:name}",
    }
)

# These replace `WORDINGS` where the first node is known to be an equation or an equivalence.
EQUATION_WORDINGS = _parse_table(
    {
        "sides_equal": "the two sides of {0} [are|are not] the same",
        "sides_alike": "the two sides of {0} [have the same head|do not apply the same function]",
        "left_in_goal": "the left side of {0:name} [occurs|does not occur] in the goal",
        "right_in_goal": "the right side of {0:name} [occurs|does not occur] in the goal",
        "shrinks": "the right side of {0:name} [is|is not] smaller than its left side",
        "rewrites_in": "the left side of {0:name} [occurs|does not occur] in {1:name}",
        "rewrites_back_in": "the right side of {0:name} [occurs|does not occur] in {1:name}",
    }
)
# These test the two sides of the node itself; the others, those of the node's conclusion.
TERM_SIDE_PREDICATES = frozenset({"sides_equal", "sides_alike"})

# These replace `WORDINGS` where the first node is the whole goal or a whole hypothesis.
ROOT_WORDINGS = _parse_table(
    {"is_conclusion": "{0} [does not begin|begins] with a `forall` or a premise"}
)

# A recorded step counts under its orthogonalized label and its lemma's base name. So these say that
# a step worked, not that its author wrote it.
SUPPORT_WORDINGS = {
    "like_earlier": "such a step worked on a similar goal earlier in this file",
    "twin_earlier": "such a step worked on a very similar goal earlier in this file",
    "like_library": "such a step worked on a similar goal in a library",
    "twin_library": "such a step worked on a very similar goal in a library",
    "same_history": "such a step worked after similar steps earlier in this file",
    "used_lately": "such a step worked recently in this file",
    "in_use": "a recent step had the same argument",
    "repeated": "the last step had the same form",
}


def describe_last_step(label: str, *, holds: bool) -> str:
    """Return the clause for a `last_step` literal with `label`, negated unless it `holds`."""
    keyword = label.partition(".")[2] or label.removeprefix("after_")
    if keyword == "start":
        return f"this {'is' if holds else 'is not'} the first step of the proof"
    return f"the last step {'began' if holds else 'did not begin'} with `{keyword}`"
