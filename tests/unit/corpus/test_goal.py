"""Goals that differ only in names have one canonical text."""

from whytac.corpus.goal import Goal, Hypothesis


def create_goal(conclusion, **types):
    hypotheses = (Hypothesis(name=name, type=type_) for name, type_ in types.items())
    return Goal(conclusion=conclusion, hypotheses=tuple(hypotheses))


def test_bound_name_that_equals_a_context_name_is_not_that_variable():
    first = create_goal("P a", H="forall (a b : T) (_ : R a b), P b", a="T")
    second = create_goal("P x", H="forall (u v : T) (_ : R u v), P v", x="T")
    assert first.canonical_text == second.canonical_text


def test_swapped_bound_variables_differ():
    first, second = (create_goal(f"forall a b : T, R {pair}") for pair in ("a b", "b a"))
    assert first.canonical_text != second.canonical_text
