"""ssreflect's spellings, and the recognition of a proof mode's internals."""

import pytest

from whytac.corpus.goal import Goal, Hypothesis
from whytac.search.internals import is_proof_mode_internal
from whytac.search.ssreflect import list_ssreflect_spellings

IRIS_GOAL = Goal(
    conclusion="(@environments.envs_entails L (@environments.Envs L a b xH) Q)",
    hypotheses=(Hypothesis(name="L", type="bi"), Hypothesis(name="n", type="nat")),
)
INTERNAL_TACTICS = (
    *("split", "red", "intro", "constructor; auto", "simpl; repeat split", "destruct L"),
    *("apply coq_tactics.tac_stop", "rewrite envs_entails_unseal", "unfold bi_wand in *"),
)
USER_TACTICS = (
    *('iApply "tac_1"', 'iDestruct "H" as "[left|right]"', "iSplit", "destruct n", "subst"),
    *("apply le_S in H", "rewrite split_app", "unfold reduce", "revert n; induction m; intros"),
)


@pytest.mark.parametrize("tactic", INTERNAL_TACTICS + USER_TACTICS)
def test_internals_are_recognized_only_in_the_proof_mode(tactic):
    assert is_proof_mode_internal(IRIS_GOAL, tactic) == (tactic in INTERNAL_TACTICS)
    assert not is_proof_mode_internal(Goal(conclusion="(@envs_entails L D Q)"), tactic)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("intros x H", ["move=> x H"]),
        ("revert t u; induction s", ["elim: s t u"]),
        ("induction s as [| x s IH]; simpl", ["elim: s => [| x s IH] /="]),
        ("destruct (f x) eqn:?", ["case E: (f x)"]),
        ("rewrite <- a, (b (x, y)) in H", ["rewrite -a (b (x, y)) in H"]),
        ("unfold f, g; rewrite a", ["rewrite /f /g a"]),
        ("rewrite a by lia", []),
        ("symmetry", []),
    ],
)
def test_steps_are_spelled_in_ssreflect(step, expected):
    assert list_ssreflect_spellings(step) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [("apply L", "exact: L"), ("reflexivity", "by []"), ("destruct b; auto", "by case: b")],
)
def test_closing_steps_get_a_terminator(step, expected):
    assert list_ssreflect_spellings(step, closes_goal=True)[0] == expected
