"""Guards that keep a theorem, and any copy of its proof, out of what is used to predict it."""

import hashlib
import itertools
from collections import defaultdict

import numpy as np

from whytac.base.hashing import hash_text
from whytac.base.workers import split_range
from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import NodeRegion, StateEncoder
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.tactics.lexer import normalize_tactic

_STATES_PER_BATCH = 500
# No file requires this one, and it is not part of the standard library.
_HIDDEN_FILE = CorpusFile(library="")


def exclude_lemmas_from_own_proofs(corpus: Corpus) -> None:
    """Start the scope of each lemma of `corpus` after the proof of its name, in place.

    A stored corpus may date a lemma by an earlier mention of its name.
    """
    files, lemmas = corpus.proofs["file"], corpus.lemmas
    indices_in_file = np.arange(len(files)) - np.searchsorted(files, files)
    proofs_by_name = defaultdict(list)
    for key, index in zip(corpus.proofs[["file", "name"]].tolist(), indices_in_file, strict=True):
        proofs_by_name[key].append(index)
    for row in np.flatnonzero(lemmas["since"] >= 0):
        file, name, _, since, until = lemmas[row].item()
        for index in proofs_by_name.get((file, name), ()):
            if since <= index < until:
                lemmas["since"][row] = index + 1


def hash_statement(nodes: np.ndarray) -> int:
    """Return a hash of the goal and hypotheses in `nodes` that ignores the paths of globals."""
    term_nodes = nodes[nodes["region"] <= NodeRegion.HYP]
    shape = np.stack([term_nodes["base_name_hash"], term_nodes["arity"]])
    return int.from_bytes(hashlib.blake2b(shape.tobytes(), digest_size=8).digest(), signed=True)


def compute_proof_hashes(corpus: Corpus) -> np.ndarray:
    """Return `[proof, 3]` hashes of each proof's name, first state and tactic sequence.

    A proof without steps has its name's hash in all three columns.
    """
    name_hashes = [hash_text(corpus.texts[name]) for name in corpus.proofs["name"].tolist()]
    hashes = np.repeat(np.array(name_hashes, np.int64)[:, None], 3, axis=1)
    proofs, first_steps = np.unique(corpus.steps["proof"], return_index=True)
    encoder = StateEncoder(corpus)
    for batch in split_range(len(proofs), _STATES_PER_BATCH):
        states = encoder.encode_states(first_steps[batch])
        hashes[proofs[batch], 1] = [hash_statement(states.get_state(i)) for i in range(len(batch))]
    tactics = corpus.steps["tactic"].tolist()
    normalized = {tactic: normalize_tactic(corpus.texts[tactic]) for tactic in set(tactics)}
    hashes[proofs, 2] = [
        hash_text("\n".join(map(normalized.__getitem__, tactics[start:stop])))
        for start, stop in itertools.pairwise([*first_steps.tolist(), len(tactics)])
    ]
    return hashes


def find_copies(proof_hashes: np.ndarray, original_hashes: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `proof_hashes` that copy a row of `original_hashes`.

    Both come from `compute_proof_hashes`. A copy agrees with its original in at least two of name,
    statement and tactics, so a renamed or edited copy counts.
    """
    is_copy = np.zeros(len(proof_hashes), bool)
    for first, second in itertools.combinations(range(3), 2):
        is_copy |= np.isin(
            proof_hashes[:, first] + proof_hashes[:, second],
            original_hashes[:, first] + original_hashes[:, second],
        )
    return is_copy


def hide_proofs(locations: StepLocations, is_hidden: np.ndarray) -> StepLocations:
    """Return `locations` with the proofs in the mask `is_hidden` moved to an unrequired file."""
    proofs = locations.proofs.copy()
    proofs["file"][is_hidden] = len(locations.files)
    return locations._replace(files=[*locations.files, _HIDDEN_FILE], proofs=proofs)
