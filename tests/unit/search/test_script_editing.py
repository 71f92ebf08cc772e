"""Structured tactics, script layout, and the edits that need no Coq."""

import pytest

from whytac.coq.declarations import parse_definition
from whytac.search.minimizer import generate_reductions
from whytac.search.script import ProofScript
from whytac.search.step import Tactic, format_step
from whytac.search.style import generate_merges


def create_tree(tactic, *branches):
    return ProofScript((Tactic(tactic),), branches)


def test_tactic_that_absorbs_a_sequence_is_parenthesized():
    assert format_step((Tactic("now split"), Tactic("auto"))) == "(now split); auto"


def test_each_optional_argument_can_be_dropped():
    tactic = Tactic("auto using", ("a", "b", "c"), ", ", has_optional_arguments=True)
    texts = {simpler.format() for simpler in tactic.generate_simplifications()}
    assert {"auto using a, b", "auto using a, c", "auto using b, c"} <= texts
    assert list(Tactic("apply", ("a",)).generate_simplifications()) == []


def test_reductions_start_with_the_smallest_subtree():
    proof = create_tree(
        "induction n", create_tree("simpl", create_tree("auto")), create_tree("lia")
    )
    assert [tree.steps for tree in generate_reductions(proof, ())][:3] == [
        ["auto"],
        ["lia"],
        ["simpl", "auto"],
    ]


def test_layout_avoids_the_bullets_in_use():
    inner = create_tree("split", create_tree("auto"), create_tree("lia"))
    proof = create_tree("intros", create_tree("split", inner, create_tree("easy")))
    assert proof.format_lines(str, {"-"}) == [
        "intros. split.",
        "+ split.",
        "  * auto.",
        "  * lia.",
        "+ easy.",
    ]
    assert proof.format_tactic() == "intros; split; [split; [auto | lia] | easy]"


def test_long_step_is_wrapped_within_the_width():
    step = "eauto using " + ", ".join(f"lemma_number_{index}" for index in range(20))
    lines = create_tree("split", create_tree(step), create_tree("auto")).format_lines(str, width=60)
    assert max(map(len, lines)) <= 60
    assert " ".join(lines).split() == f"split. - {step}. - auto.".split()


@pytest.mark.parametrize(
    ("branches", "expected"),
    [
        (("lia", "lia"), ["destruct b; lia"]),
        (("lia", "ring", "lia"), ["destruct b; try lia", "ring"]),
    ],
)
def test_equal_branches_are_merged(branches, expected):
    (merged,) = generate_merges(create_tree("destruct b", *map(create_tree, branches)), ())
    assert merged.steps == expected


@pytest.mark.parametrize(
    ("body", "recursive_index", "matched_indices"),
    [
        (
            "fun A : Type => fix f (n : nat) (l : list A) {struct l} : nat := "
            "match l return nat with | nil => n | cons a r => "
            "match n return nat with | O => O | S k => k end end",
            2,
            (2, 1),
        ),
        (
            "fun (A B : Type) (g : forall _ : A, B) => fix f (l : list A) : nat := "
            "match l return nat with | nil => O | cons a r => O end",
            3,
            (3,),
        ),
        ("fun x y : nat => match y return nat with | O => x | S k => k end", None, (1,)),
        ("S O", None, ()),
    ],
)
def test_definition_shape(body, recursive_index, matched_indices):
    assert parse_definition(body)[:2] == (recursive_index, matched_indices)
