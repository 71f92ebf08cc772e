"""`suggest` and `why` on real proofs: what is offered, and how it is explained."""

import re

import pytest
from helpers import write_files

import whytac
from whytac.ranking.model import Model
from whytac.ranking.settings import BUNDLED_MODEL_PATH
from whytac.suggesting.checking import SuggestionTimeouts

STATEMENT = "Lemma plain (A B : Prop) (HA : A) (HAB : A -> B) : {}.\nProof.\n"
UNDER_BINDER = """Require Import Setoid.
Lemma inner (P Q : bool -> Prop) (R : Prop) (E : forall b, P b <-> Q b) : R /\\ exists b, P b.
Proof."""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with whytac.Session(tmp_path_factory.mktemp("suggest") / "Scratch.v") as session:
        # Results must not depend on the machine's load.
        session.timeouts = SuggestionTimeouts(per_tactic=5.0, total=60.0)
        yield session


def index_suggestions(result):
    return {suggestion.tactic: suggestion for suggestion in result.suggestions}


def test_each_hole_of_the_example_gets_working_and_explained_suggestions(exercises):
    learned_clauses = {rule.prolog for rule in whytac.list_rules(BUNDLED_MODEL_PATH)}
    with whytac.Session(exercises) as session:
        results = session.suggest()
    assert [(result.lemma, result.line) for result in results] == [
        ("copies_length", 15),
        ("relay", 21),
        ("total_zeros", 26),
    ]
    assert results[1].suggestions[0].closes_goal
    assert "induction n" in index_suggestions(results[2])
    rewrite = index_suggestions(results[0])["rewrite shorter"]
    assert [goal.conclusion for goal in rewrite.leaves] == ["S n = S n"]
    assert "`shorter`" in rewrite.rules[0].english and rewrite.precedents[0].line > 0
    for suggestion in (suggestion for result in results for suggestion in result.suggestions):
        assert {rule.prolog for rule in suggestion.rules} <= learned_clauses
        assert sum(suggestion.parts.values()) == pytest.approx(suggestion.score, abs=0.01)


def test_of_tactics_with_one_result_the_most_elementary_is_shown(session):
    (result,) = session.suggest(text=STATEMENT.format("A"), top=20)
    (closer,) = (suggestion for suggestion in result.suggestions if suggestion.closes_goal)
    assert closer.tactic in ("assumption", "exact HA", "apply HA")
    assert result.suggestions[0] is closer


def test_an_unsafe_step_is_marked_and_has_a_rule(session):
    source = "Lemma either n (left : n > 5) : n = 0 \\/ n * n > 25.\nProof."
    (result,) = session.suggest(text=source, top=20)
    rules = {s.tactic: s.rules for s in result.suggestions if s.risky}
    assert {"left", "right"} & rules.keys() and all(rules.values())
    assert not any(tactic.startswith(("destruct", "inversion")) for tactic in rules)


def test_renaming_changes_only_names(session):
    source = (
        "Lemma names (xs : list nat) (k : nat) (Hk : k + 0 = k) : length xs + (k + 0) = k.\nProof."
    )
    new_names = {"xs": "items", "k": "count", "Hk": "known"}

    def rename_variables(text):
        return re.sub(r"\w+", lambda word: new_names.get(word[0], word[0]), text)

    before, after = (
        session.suggest(text=text, top=10, check=False)[0].suggestions
        for text in (source, rename_variables(source))
    )
    assert [(rename_variables(s.tactic), s.score) for s in before] == [
        (s.tactic, s.score) for s in after
    ]


def test_a_lemma_that_no_proof_has_used_is_offered(session):
    source = """Parameter shiny : nat -> Prop. Axiom doubles_shine : forall n, shiny (n + n).
    Lemma goal m : shiny (S m + S m). Proof."""
    best = session.suggest(text=source)[0].suggestions[0]
    assert best.tactic.endswith("doubles_shine") and best.assumes == ["doubles_shine"]


def test_an_earlier_proof_is_a_precedent_at_once(session):
    source = """Ltac polish := destruct 1; split; assumption.
    Lemma first (A B : Prop) : A /\\ B -> B /\\ A. Proof. polish. Qed.
    Lemma second (A B C : Prop) : (A -> C) /\\ B -> B /\\ (A -> C). Proof."""
    (result,) = session.suggest(text=source, check=False)
    assert index_suggestions(result)["polish"].precedents[0].lemma == "first"


def test_a_precedent_has_the_same_tactic_lemma_and_effect(session):
    source = """Inductive big : nat -> Prop := base : big 9 | next n : big n -> big (S n).
    Lemma step n : big n -> big (S n). Proof. apply next. Qed.
    Lemma nine : big 9. Proof. apply base. Qed.
    Lemma same (n : nat) (H : big n) : big n. Proof. exact H. Qed.
    Lemma ten : big 10. Proof. apply next. apply base. Qed.
    Lemma le_S n : big n -> big (2 + n). Proof. intro. do 2 apply next. trivial. Qed.
    Lemma goal n (H : big n) : big (S (S n)). Proof."""
    precedents = session.why("apply next", 7, text=source).precedents
    assert [(precedent.lemma, precedent.tactic) for precedent in precedents] == [
        ("ten", "apply next")
    ]
    assert session.why("apply le_S", 7, text=source).precedents == []
    closing = session.why("assumption", 7, text=source + " do 2 apply next.").precedents
    assert {(p.tactic, p.lemma == "same") for p in closing} == {("assumption", False)}


@pytest.mark.parametrize(
    ("proof", "line", "conclusion", "bullets"),
    [
        ("split.\n- exact HA.\n", 4, "B", ["-"]),
        ("split; [exact HA | admit].\nAdmitted.", None, "B", []),
        ("split.\n2: admit.\nexact HA.\nAdmitted.", 4, "B", []),
        ("split. { exact HA. }\nQed.\nCheck nonsense.", None, "B", []),
        ("split. (* \U0001f642 *)\nnonsense (", 3, "A", []),
    ],
)
def test_the_goal_at_a_position(session, proof, line, conclusion, bullets):
    (result,) = session.suggest(line, text=STATEMENT.format("A /\\ B") + proof)
    assert (result.goal.conclusion, result.first) == (conclusion, bullets)
    assert result.suggestions[0].closes_goal


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("Check 0.\n", 1, "Scratch.v:1: this position is outside any proof"),
        ("Check 0.\n", 9, "Scratch.v:9: no such position"),
        ("Check nonsense.\nGoal True.", 2, "Scratch.v:1: The reference nonsense"),
    ],
)
def test_an_invalid_position_raises_a_source_error(session, source, line, message):
    with pytest.raises(whytac.SourceError, match=message):
        session.suggest(line, text=source)


def test_deeply_nested_terms_affect_no_other_hole(session):
    source = """Lemma deep x (H : x = 1500) : 1500 = x. Admitted.
    Lemma too_deep x : x = 2500. Admitted.
    Lemma shallow : True. Admitted."""
    deep, shallow = session.suggest(text=source)
    assert deep.suggestions and shallow.suggestions[0].closes_goal
    assert session.why("assumption", 1, text=source).error


def test_in_ltac2_mode_suggestions_can_be_pasted(session):
    source = "From Ltac2 Require Import Ltac2.\n" + STATEMENT.format("A")
    closer = session.suggest(text=source)[0].suggestions[0]
    assert session.suggest(text=f"{source}{closer.tactic}.\nQed.") == []


def test_a_user_tactic_that_admits_is_refused(session):
    source = """Ltac finish := solve [trivial] || admit.
    Lemma easy (A : Prop) : A -> 0 = 0 /\\ A -> False. Proof. intros. try finish. Admitted.
    Lemma hard (A : Prop) : A -> False. Proof. intros."""
    assert "hole" in session.why("finish", 3, text=source).error


def test_text_from_a_model_cannot_become_a_command(tmp_path, project):
    model_path, output_path = tmp_path / "model", tmp_path / "output"
    whytac.learn(project, model_path, settings=whytac.Settings("paper"))
    model = Model.load(model_path)
    texts = model.stored_corpus.texts
    texts[texts.index("pile")] = f'idtac)). Redirect "{output_path}" Check 0. ((idtac'
    texts[texts.index("reflexivity")] = "admit"
    model.save(model_path)
    path = write_files(tmp_path, {"A.v": "Goal forall n, n + 0 = n."})
    with whytac.Session(path, model_path) as session:
        results = [session.suggest(top=50, check=check)[0] for check in (True, False)]
    tactics = [tactic for result in results for tactic in index_suggestions(result)]
    assert tactics and not any("Redirect" in tactic or "admit" in tactic for tactic in tactics)
    assert not list(tmp_path.glob("output*"))


def test_why_gives_the_rule_and_highlights_its_parts(session):
    explanation = session.why("assumption.", 2, text=STATEMENT.format("A"))
    assert explanation.accepted and explanation.closes_goal and explanation.leaves == []
    assert explanation.rules[0].english == "`HA` is exactly the goal"
    assert whytac.Highlight("HA", "") in explanation.rules[0].marks


def test_why_not_names_the_condition_that_fails(session):
    source = "Lemma near n m (H : n + 0 = m) : n = m. Proof."
    explanation = session.why("assumption", 1, text=source)
    assert "No such assumption" in explanation.error
    expected = "hypothesis `H` differs: it has `n + 0` where the goal has `n`"
    assert explanation.nearest.instead == expected


def test_subterms_under_binders_are_printed_with_their_own_names(session):
    source = "Lemma inner (H : forall a b, S b = a) : forall c d, c = S d. Proof."
    explanation = session.why("assumption", 1, text=source)
    expected = "hypothesis `H` differs: it has `S b` where the goal has `c`"
    assert explanation.nearest.instead == expected


def test_a_tactic_that_coq_refuses_is_not_accepted(session):
    explanation = session.why("rewrite E", 3, text=UNDER_BINDER)
    assert explanation.error and explanation.parts["rules"] > 0
    assert (explanation.accepted, explanation.rules, explanation.precedents) == (False, [], [])
    assert [fix.text for fix in explanation.diagnoses[0].fixes] == ["setoid_rewrite E"]


def test_setoid_rewrite_is_offered_under_a_binder(session):
    suggestion = index_suggestions(session.suggest(text=UNDER_BINDER)[0])["setoid_rewrite E"]
    assert suggestion.leaves[0].conclusion == "R /\\ (exists b : bool, Q b)"
    assert sum(suggestion.parts.values()) == pytest.approx(suggestion.score, abs=0.01)


@pytest.mark.parametrize("tactic", ["induction H", "induction Hle", "rewrite Hle", "reflexivity"])
def test_no_sentence_mentions_sides_where_there_is_no_equation(session, tactic):
    source = """Inductive odd : nat -> Prop := one : odd 1 | more n : odd n -> odd (2 + n).
    Lemma bound n m (H : odd n) (Hle : n <= m) : 0 < m + n. Proof."""
    explanation = session.why(tactic, 2, text=source)
    assert explanation.rules or explanation.nearest
    assert not re.search(r"\bsides?\b", repr((explanation.rules, explanation.against)))
    assert not re.search(r"\bsides?\b", repr(explanation.nearest))


def test_a_dependency_that_does_not_compile_is_named_as_the_cause(tmp_path):
    path = write_files(
        tmp_path, {"User.v": "Require Import Base.\nGoal True.", "Base.v": "\nCheck typo."}
    )
    with (
        whytac.Session(path) as session,
        pytest.raises(whytac.SourceError, match=r"Base\.v does not compile"),
    ):
        session.suggest(2)


@pytest.mark.parametrize("tactic", ["rewrite nowhere", "admit"])
def test_no_rule_is_cited_for_an_unbound_name_or_a_forbidden_tactic(session, tactic):
    explanation = session.why(tactic, 2, text=STATEMENT.format("A"))
    assert explanation.error
    assert (explanation.nearest, explanation.rules, explanation.score) == (None, [], None)


def test_moves_of_the_search_are_suggested(session):
    text = """Fixpoint shift n total := match n with 0 => total | S m => shift m (S total) end.
    Lemma shift_sum n total : shift n total = n + total. Proof."""
    (result,) = session.suggest(text=text)
    # If the lookahead finds a proof in time, the step also names its hypotheses.
    suggestion = result.suggestions[0]
    assert suggestion.tactic.startswith("revert total; induction n")
    assert len(suggestion.leaves) == 2
    assert sum(suggestion.parts.values()) == pytest.approx(suggestion.score, abs=0.02)


def test_why_keeps_the_reversion_of_an_induction_before_a_premise(session):
    text = """Fixpoint shift n total := match n with 0 => total | S m => shift m (S total) end.
    Lemma shift_zero n total : shift n total = 0 -> n = 0. Proof."""
    explanation = session.why("revert total; induction n", 2, text=text)
    assert any("`total` changes" in rule.english for rule in explanation.rules)


@pytest.mark.parametrize(
    ("statement", "tactic"),
    [
        ("forall n m, n <= m -> n < S m", "induction 1"),
        ("forall n, n + n = 0 -> False", "induction n"),
    ],
)
def test_a_reason_names_a_premise_only_after_intros(session, statement, tactic):
    rules = session.why(tactic, 1, text=f"Goal {statement}. Proof.").rules
    naming = [rule.english for rule in rules if "`H`" in rule.english]
    assert naming and all(english.startswith("after `intros`") for english in naming)


def test_a_step_that_begins_a_proof_comes_first_and_its_proof_can_be_pasted(session):
    text = """Inductive tree := Leaf | Node (l r : tree).
    Fixpoint flip t := match t with Leaf => Leaf | Node l r => Node (flip r) (flip l) end.
    Inductive all : tree -> Prop := leaf : all Leaf | node l r : all l -> all r -> all (Node l r).
    Goal forall t, True /\\ (all t -> all (flip t) /\\ flip (flip t) = t). Proof. intro t. split.
    - exact I.
    - """
    first = session.suggest(text=text)[0].suggestions[0]
    assert first.proof and first.proof.startswith(first.tactic) and not first.closes_goal
    assert session.suggest(text=f"{text}{first.proof}\nQed.") == []


def test_no_proof_through_an_admitted_lemma_is_claimed(session):
    text = """Parameter odd : nat -> Prop. Lemma wrong n : odd n. Admitted.
    Goal forall n, odd n /\\ odd (S n). Proof."""
    suggestions = session.suggest(2, text=text)[0].suggestions
    assert suggestions and not any(suggestion.proof for suggestion in suggestions)
    assert all(suggestion.assumes for suggestion in suggestions if suggestion.closes_goal)


def test_legacy_spellings_are_not_offered(session):
    text = "Goal forall (b : bool) n, (if b then n else 0) = 5 -> exists m, m + m = n. intros."
    tactics = index_suggestions(session.suggest(text=text, top=20)[0])
    assert any(tactic.startswith("destruct b") for tactic in tactics)
    assert not any(re.match(r"(case|elim|red|split with)\b", tactic) for tactic in tactics)


def test_induction_on_a_quantified_variable_has_a_reason(session):
    text = """Fixpoint double n := match n with 0 => 0 | S m => S (S (double m)) end.
    Goal forall n, double n <> 1. Proof."""
    explanation = session.why("induction n", 2, text=text)
    assert "`double` recurses on `n`" in explanation.rules[0].english


def test_a_closer_that_introduces_has_the_reason_that_holds_after_intros(tmp_path):
    source = "Goal forall n, S n = 0 -> n = 7."
    with whytac.Session(tmp_path / "Scratch.v") as session:
        (goal,) = session.suggest(text=source)
    first = goal.suggestions[0]
    assert first.closes_goal
    assert first.rules[0].english.startswith("after `intros`, `H` equates two different")
