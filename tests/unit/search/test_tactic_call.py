"""Finding the main tactic of a step, and what a definition's body says of its parameters."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.coq.declarations import parse_definition
from whytac.search.scoring.call import parse_call

TOKENS = "rewrite revert in <- / = ; ( ) [ ] @ try H by pose proof"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("eapply IH; try eassumption", ("apply", "IH", "IH", "")),
        ("now erewrite <- (foo a) in H", ("rewrite <-", "(foo a)", "foo", "H")),
        ("by rewrite -addnC", ("rewrite <-", "addnC", "addnC", "")),
        ("rewrite /size", ("unfold", "size", "size", "")),
        ("elim: s => //", ("induction", "s", "s", "")),
        ("clear IH; revert m; induction n; simpl", ("induction", "n", "n", "")),
        ("induction n using lt_wf_ind", ("induction using", "n", "n", "")),
        ("destruct (@f A x) eqn:?", ("destruct", "(@f A x)", "f", "")),
        ("solve [ eauto using a, b ]", ("eauto using", "a", "a", "")),
        ("revert n", ("revert", "n", "n", "")),
        ("exists [1; 2]; auto", ("exists", "[1; 2]", "", "")),
        ("apply/eqP", ("apply", "eqP", "eqP", "")),
        ("rewrite {1}H", ("rewrite", "H", "H", "")),
        ("simpl in H", ("simpl", "", "", "H")),
        ("by []", ("done", "", "", "")),
    ],
)
def test_main_tactic(text, expected):
    assert parse_call(text)[:4] == expected


def test_preparations_are_recorded():
    call = parse_call("remember (f x) as i eqn:E; revert x E; induction H")
    assert (call.reverted, call.remembers) == ({"x", "E"}, True)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(TOKENS.split())))
def test_any_token_sequence_has_a_main_tactic(tokens):
    text = " ".join(tokens)
    call = parse_call(text)
    assert call.name and call.argument in text


@pytest.mark.parametrize(
    ("recursive_call", "expected"),
    [("f r (S total) g", {2}), ("S (f r total g)", set()), ("f r (f r total g) h", {2, 3})],
)
def test_parameters_that_change_in_a_recursive_call(recursive_call, expected):
    body = (
        "fun A : Type => fix f (l : list A) (total : nat) (g : bool) {struct l} : nat := "
        f"match l return nat with | nil => total | cons a r => {recursive_call} end"
    )
    assert parse_definition(body).changing_indices == expected
