"""The tactics and names that belong to a library's implementation, and not to its users' proofs."""

import re

from whytac.corpus.goal import Goal

# With a variable for `Envs`, the goal is a lemma about the proof mode itself.
_PROOF_MODE_GOAL = re.compile(r"\benvs_entails\b.*\bEnvs\b", re.DOTALL)
# A statement of Iris's logic, before the proof mode has started.
_ENTAILMENT = re.compile(r"\(?@?(?:\w+\.)*bi_(?:entails|emp_valid)\b")
_INTERNAL_NAME = re.compile(
    r"""\b(?: (?:environments|coq_tactics|proofmode|class_instances\w*|classes\w*|modalit\w+)\.\w
    | (?:tac|envs|pm|pre_envs)_\w | env_(?:intuitionistic|spatial|counter|to_prop)
    | bi\.\w+_(?:mono'|proper\b|ne\b)
    | (?: bi_car | of_envs | Envs | Esnoc | Enil | INamed | IAnon | iStopProof
        | i[A-Z]\w*(?:Core|_go)
        | (?:from|into)_(?:sep|and|or|exist|forall|wand|impl|pure|modal|assumption|laterN
            |persistent|emp_valid|except_0|affinely|absorbingly|embed)
        | (?:elim|add)_modal | as_emp_valid )\b )""",
    re.VERBOSE,
)
# These act on `envs_entails` itself. `apply` and `exact` do so unless they have an `in` clause.
_SEAL_BREAKING_TACTIC = re.compile(
    r"(?:^|[;(\[|]|\b(?:by|now|try|repeat)) *"
    r"(?:e?(?:split|constructor|left|right|exists)|red|hnf|cbv|lazy|(?:vm_)?compute|f_equal|f_equiv"
    r"|e?(?:apply|exact|refine)(?![^;]* in )|intro|case *(?=$|;)|(?:unfold |rewrite /)[\w.]*bi_\w+)"
    r"(?![\w'])|^revert [^;]*$"
)
_SPLIT_SUBJECT = re.compile(r"\b(?:e?destruct|induction|case|elim|inversion):? ([\w']+)")
# The types of the logic itself, of its propositions, and of its ghost state's instances.
_LOGIC_TYPE = re.compile(
    r"\(?@?(?:\w+\.)*(?:bi|bi_car|uPred|gFunctors|\w+G(?:S|preS|S_gen)?)(?![\w'.])"
)
_EQUATIONS_LEMMA = re.compile(r"\w_equation_\d+\b")


def _is_in_proof_mode(goal: Goal) -> bool:
    """Return whether `goal`, printed as a kernel term, is a goal of the Iris proof mode."""
    return "envs_entails" in goal.conclusion and bool(_PROOF_MODE_GOAL.search(goal.conclusion))


def _is_iris_goal(goal: Goal) -> bool:
    """Return whether `goal` is in the proof mode, or is an entailment that can enter it."""
    return _is_in_proof_mode(goal) or _ENTAILMENT.match(goal.conclusion) is not None


def mentions_proof_mode_internal(goal: Goal, text: str) -> bool:
    """Return whether `goal` is Iris's, and `text` names an internal of the proof mode."""
    return _is_iris_goal(goal) and _INTERNAL_NAME.search(text) is not None


def is_proof_mode_internal(goal: Goal, tactic: str) -> bool:
    """Return whether `goal` is Iris's, and `tactic` exposes the proof mode's implementation."""
    if not _is_iris_goal(goal):
        return False
    # Iris's own patterns and hypothesis names are strings.
    tactic = re.sub(r'"[^"]*"', '""', tactic)
    logics = {entry.name for entry in goal.hypotheses if _LOGIC_TYPE.match(entry.type)}
    return (
        _INTERNAL_NAME.search(tactic) is not None
        or (_is_in_proof_mode(goal) and _SEAL_BREAKING_TACTIC.search(tactic) is not None)
        or not logics.isdisjoint(_SPLIT_SUBJECT.findall(tactic))
    )


def mentions_generated_equation(tactic: str) -> bool:
    """Return whether `tactic` names a lemma that Equations generates for `simp` to rewrite with."""
    return _EQUATIONS_LEMMA.search(tactic) is not None
