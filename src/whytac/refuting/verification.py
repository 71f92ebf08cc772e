"""Checking a counterexample's disproof in a fresh Coq."""

from collections.abc import Sequence

from whytac.coq.listings import parse_axioms, parse_listed_names
from whytac.coq.syntax.sentences import Sentence, split_sentences
from whytac.coq.verifier import ProofVerifier, VerifierCrashedError
from whytac.refuting.records import Counterexample


def verify_counterexample(
    verifier: ProofVerifier,
    prefix: Sequence[Sentence],
    closing_commands: Sequence[str],
    counterexample: Counterexample,
) -> str | None:
    """Return why the disproof of `counterexample` is rejected, or None if it is accepted.

    It runs after the sentences `prefix` and `closing_commands`. It may depend on no admitted
    lemma, and on no axiom other than those that its statement depends on.
    """
    commands = [
        *closing_commands,
        f"Definition whytac_claim := {counterexample.statement}.",
        f"Lemma whytac_disproof : forall _ : ({counterexample.statement}), Init.Logic.False.",
        'Proof Mode "Classic".',
        *(sentence.text for sentence in split_sentences(counterexample.script)),
        "Qed.",
    ]
    try:
        verifier.run_sentences(prefix)
        verifier.configure_queries()
        for command in commands:
            if error := verifier.send(command).error:
                return error
        reply = verifier.send("Print Assumptions whytac_disproof.")
        if reply.error or not (axioms := parse_axioms(reply.output)):
            return reply.error
        allowed = set(parse_axioms(verifier.send("Print Assumptions whytac_claim.").output))
        allowed -= set(parse_listed_names(verifier.send("Search is:Conjecture.").output))
    except VerifierCrashedError as error:
        return str(error)
    forbidden = [name for name in axioms if name not in allowed]
    return f"it depends on {', '.join(forbidden)}" if forbidden else None
