"""Naming an import that would close a goal."""

import pytest

import whytac

BOUND = "forall a b c, 37 * a + 5 * b <= c -> 74 * a <= c + 37 * a"
HINT = "With `Require Import Lia.` above the lemma, `lia` closes the goal."


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with whytac.Session(tmp_path_factory.mktemp("imports") / "Scratch.v") as session:
        session.timeouts = session.timeouts._replace(lookahead=0.1)
        yield session


@pytest.mark.parametrize("opening", ["", "Section S. Variable unused : bool."])
def test_the_import_is_named_and_not_left_in_effect(session, opening):
    text = f"{opening} Lemma bound : {BOUND}. Proof."
    (suggested,) = session.suggest(text=text)
    (result,) = session.prove(text=text, timeout=0.2)
    assert suggested.hint == result.hint == HINT and not result.proved
    assert session.why("lia", 1, text=text).error


@pytest.mark.parametrize(
    "text",
    [
        f"Require Import Lia. Goal {BOUND}. Proof.",
        "Parameter f : nat -> nat. Goal forall a, f a <= a. Proof.",
    ],
)
def test_no_import_is_named_unless_it_is_missing_and_closes_the_goal(session, text):
    (suggested,) = session.suggest(text=text)
    assert suggested.hint is None
