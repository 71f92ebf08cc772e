import numpy as np
import pytest
from toy_corpus import build_corpus

from whytac.corpus.locations import StepLocations
from whytac.corpus.tables import CorpusFile, concatenate_corpora
from whytac.ranking.replay import CorpusReplay, build_library_searcher
from whytac.ranking.visibility import (
    compute_visibility_mask,
    is_dependency,
    is_dependency_or_standard,
    is_not_dependent,
)

FILES = [
    CorpusFile(library="Coq.Init"),
    CorpusFile(library="Coq.Lists", requires=("Coq.Init",)),
    CorpusFile(library="Coq.Reals", requires=("Coq.Init",)),
    CorpusFile(library="Main", requires=("Coq.Init",)),
    CorpusFile(library="Client", requires=("Coq.Init", "Main")),
    CorpusFile(library="Unrelated"),
]


@pytest.mark.parametrize(
    ("policy", "library", "expected"),
    [
        (is_dependency, "Main", ["Coq.Init"]),
        (is_dependency_or_standard, "Main", ["Coq.Init", "Coq.Lists", "Coq.Reals"]),
        (is_dependency_or_standard, "Coq.Lists", ["Coq.Init"]),
        (is_not_dependent, "Main", ["Coq.Init", "Coq.Lists", "Coq.Reals", "Unrelated"]),
    ],
)
def test_policy_makes_the_expected_files_visible(policy, library, expected):
    libraries = np.array([file.library for file in FILES])
    (file,) = (file for file in FILES if file.library == library)
    assert libraries[compute_visibility_mask(file, FILES, policy)].tolist() == expected


@pytest.mark.parametrize(
    ("use_earlier_proofs", "expected"),
    [
        (True, [{"auto"}, {"auto"}, {"auto", "simpl", "lia"}]),
        (False, [{"auto"}, {"auto"}, {"auto"}]),
    ],
)
def test_replayed_state_sees_only_other_files_and_earlier_proofs(use_earlier_proofs, expected):
    other = build_corpus([[("even O", "auto")]], library="Other")
    main = build_corpus([[("odd O", "simpl"), ("even O", "lia")], [("even O", "easy")]])
    corpus = concatenate_corpora([other, main])
    replay, steps = CorpusReplay(corpus), np.arange(len(corpus.steps))
    sources = [(replay.build_example_index(steps), StepLocations.from_corpus(corpus))]
    library = build_library_searcher(sources, main.files[0], is_not_dependent)
    tactics = []
    for generator, query in replay.generate_contexts(steps[1:], library, use_earlier_proofs):
        candidates = generator.generate_candidates(query)
        ordered = generator.sort_candidates(candidates, np.zeros(len(candidates.tactics)))
        tactics.append({text for text, _ in ordered})
    # The second state's own parent step is a candidate in either case.
    assert tactics == [expected[0], expected[1] | {"simpl"}, expected[2]]
