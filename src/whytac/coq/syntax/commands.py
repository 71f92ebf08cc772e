"""Coq's command keywords, by their effect on proofs and on the names in scope."""

from whytac.coq.syntax.sentences import Sentence, iterate_command_tokens

PROOF_SAVERS = frozenset({"Qed", "Defined", "Save"})
PROOF_TERMINATORS = PROOF_SAVERS | {"Admitted", "Abort"}
ADMIT_TACTICS = frozenset({"admit", "give_up"})

# These open a proof.
THEOREM_KEYWORDS = frozenset(
    {"Theorem", "Lemma", "Fact", "Remark", "Corollary", "Proposition", "Property", "Example"}
) | {"Goal"}
_OBLIGATION_KEYWORDS = frozenset({"Next", "Obligation", "Final"})
# These open a proof if they have no body.
_DEFINITION_KEYWORDS = frozenset({"Definition", "Fixpoint", "CoFixpoint", "Let", "Instance"})
# Between two of these, names are only added.
SCOPE_KEYWORDS = frozenset({"End", "Module", "Include", "Import", "Export", "Declare"})
BLOCK_KEYWORDS = frozenset({"Section", "Module", "End"})

# Commands that only affect the open proof, or only print.
_PROOF_LOCAL_COMMANDS = """
    Proof Show Unshelve Focus Unfocus Unfocused Guarded Validate Optimize Restart Undo Fail Succeed
    Check Print About Search SearchPattern SearchRewrite Locate Compute Eval Test Info Grab
    Existential
"""
# Commands whose effect outlasts the open proof, and that declare no lemma.
_SETTING_COMMANDS = """
    Set Unset Open Close Opaque Transparent Strategy Hint Remove Create Typeclasses Existing
    Arguments Implicit Ltac Ltac2 Tactic Notation Infix Reserved Abbreviation Delimit Bind
    Generalizable Prenex Section Require From
"""
_DECLARING_COMMANDS = """
    Add Coercion Canonical Inductive CoInductive Variant Record Structure Class Scheme Load
    Variable Variables Hypothesis Hypotheses Axiom Axioms Parameter Parameters Conjecture Context
"""
PROOF_LOCAL_KEYWORDS = frozenset(_PROOF_LOCAL_COMMANDS.split())
SETTING_KEYWORDS = frozenset(_SETTING_COMMANDS.split())
# After these, every global name denotes what it did before.
NON_DEFINING_KEYWORDS = (
    THEOREM_KEYWORDS | PROOF_LOCAL_KEYWORDS | {"Hint", "Ltac", "Arguments", "Open", "Close", "Next"}
)
# The commands that may occur inside a proof. A capital does not identify one: `Z.order` and
# `Esimpl` are tactics. A command that is missing here fails as a tactic, then runs as written.
COMMAND_KEYWORDS = frozenset(_DECLARING_COMMANDS.split()).union(
    PROOF_TERMINATORS,
    THEOREM_KEYWORDS,
    _OBLIGATION_KEYWORDS,
    _DEFINITION_KEYWORDS,
    SCOPE_KEYWORDS,
    PROOF_LOCAL_KEYWORDS,
    SETTING_KEYWORDS,
)


def opens_proof(sentence: Sentence) -> bool:
    """Return whether the text of `sentence` shows that it opens a proof."""
    keyword = sentence.keyword
    if keyword in _DEFINITION_KEYWORDS or keyword == "Example":
        depth = 0
        for token in iterate_command_tokens(sentence.text):
            depth += (token in ("(", "{", "let")) - (token in (")", "}", "in"))
            if token == ":=" and depth <= 0:
                return False
        return True
    if keyword == "Add":
        return "Morphism" in iterate_command_tokens(sentence.text)
    if keyword == "Obligation":
        return "Tactic" not in iterate_command_tokens(sentence.text)
    return keyword in THEOREM_KEYWORDS or keyword in _OBLIGATION_KEYWORDS


def closes_proof(sentence: Sentence) -> bool:
    """Return whether `sentence` is a terminator, or `Proof term.`"""
    if sentence.keyword == "Proof":
        _, argument, *_ = *iterate_command_tokens(sentence.text), "."
        return argument not in (".", "using", "with", "Mode")
    return sentence.keyword in PROOF_TERMINATORS


def is_proof_step(sentence: Sentence) -> bool:
    """Return whether `sentence`, inside a proof, neither ends it nor has an effect beyond it."""
    if sentence.keyword in PROOF_LOCAL_KEYWORDS:
        return not closes_proof(sentence)
    return sentence.keyword not in COMMAND_KEYWORDS


def changes_output(sentence: Sentence) -> bool:
    """Return whether `sentence` sets an option that changes how Coq prints terms or results."""
    if sentence.keyword not in ("Set", "Unset", "Export"):
        return False
    match [token for token in iterate_command_tokens(sentence.text) if token != "Export"]:
        case ["Set" | "Unset", "Printing" | "Silent" | "Diffs" | "Search", *_]:
            return True
    return False
