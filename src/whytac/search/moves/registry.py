"""The move generators. To add one, define it in a module of this package and list it here."""

import pkgutil

from whytac.search.move import MoveGenerator

# Each is `module:function`. Of two safe generators, the earlier takes precedence.
_GENERATOR_NAMES = (
    "closers:generate_trivial_closers",
    "iris:generate_iris_normalizations",
    "views:generate_view_normalizations",
    "normalization:generate_normalizations",
    "replay:generate_analogous_moves",
    "closers:generate_automation",
    "closers:generate_library_solvers",
    "replay:generate_file_closers",
    "hypotheses:generate_hypothesis_uses",
    "hypotheses:generate_forward_steps",
    "introduction:generate_introductions",
    "cases:generate_case_splits",
    "cases:generate_destructions",
    "cases:generate_inversions",
    "induction:generate_inductions",
    "generalization:generate_generalizations",
    "unfolding:generate_unfoldings",
    "witnesses:generate_witnesses",
    "ranked:generate_ranked_moves",
    "lemmas:generate_lemma_uses",
    "lemmas:generate_normal_forms",
    "lemmas:generate_law_rewrites",
    "lemmas:generate_unified_uses",
    "lemmas:generate_forward_uses",
    "hinted:generate_hinted_searches",
    "hinted:generate_decisions_with_facts",
    "iris:generate_iris_moves",
    "equations:generate_equations_moves",
    "stdpp:generate_stdpp_moves",
    "views:generate_views",
    "project:generate_likely_tactics",
    "project:generate_other_tactics",
)

GENERATORS: tuple[MoveGenerator, ...] = tuple(
    pkgutil.resolve_name(f"whytac.search.moves.{name}") for name in _GENERATOR_NAMES
)
