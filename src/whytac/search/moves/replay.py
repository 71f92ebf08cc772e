"""Steps from the earlier proofs of the file."""

import itertools
import math
from collections.abc import Iterator

from whytac.search.goal_view import GoalView
from whytac.search.move import Move, Phase, create_move, define_generator, encode_rate
from whytac.search.moves.closers import TRIVIAL_CLOSERS

_MAX_CLOSERS, _MAX_CONFIRMED_STEPS = 8, 4
_TRIVIAL = (*TRIVIAL_CLOSERS, "auto", "trivial")


@define_generator("analogy", Phase.REPLAY)
def generate_analogous_moves(view: GoalView) -> Iterator[Move]:
    """Yield the steps of each analogue from the position that the goal corresponds to."""
    for analogue, step_index, inserted_count in view.scope.analogies.find_positions(view.traced):
        confirmed_count = 0 if inserted_count else min(step_index, _MAX_CONFIRMED_STEPS)
        for index, skipped_count in analogue.iterate_descendants(step_index):
            for tactic, _, is_renamed in analogue.list_replays(index):
                evidence = {
                    "the earlier proof: similarity": math.log(analogue.similarity),
                    "the earlier proof: steps confirmed": confirmed_count,
                    "the earlier proof: steps inserted": inserted_count,
                    "the earlier proof: steps skipped": skipped_count,
                    "the earlier proof: names unmapped": not is_renamed,
                    "the earlier proof: whole sentence": ";" in tactic,
                }
                yield create_move(tactic, evidence=evidence)


@define_generator("file-closer")
def generate_file_closers(view: GoalView) -> Iterator[Move]:
    """Yield the tactics that most often closed a goal in the file, other than the trivial ones."""
    closers = (item for item in view.scope.file_proofs.closing_tactics if item[0] not in _TRIVIAL)
    for tactic, rate in itertools.islice(closers, _MAX_CLOSERS):
        evidence = {"use in this file: as a closer": encode_rate(rate)}
        move = create_move(tactic, max_subgoals=0, evidence=evidence)
        move.timing_group = tactic
        yield move
