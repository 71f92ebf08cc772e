"""What Coq did with candidate steps at goals that have a known proof."""

from enum import IntEnum

import msgspec
import numpy as np

from whytac.base.archive import require_condition, require_indices, require_table
from whytac.corpus.schema import convert_to_rows, get_column_count


class OutcomeLabel(IntEnum):
    """The result of running one step. The integers are stored."""

    # It failed, timed out or made no progress.
    BAD = 0
    # It made progress, and no proof of its subgoals is known.
    UNKNOWN = 1
    # It made progress, and it is the author's step or its subgoals have a known proof.
    GOOD = 2
    # It left no subgoal.
    CLOSES = 3


# `tactic`, `family`, `generator` and `timing_group` index `Outcomes.texts`. A row stands for
# `multiplicity` steps, because failures are sampled. The column order is stored.
_TEXT_COLUMNS = ("tactic", "family", "generator", "timing_group")
OUTCOME_DTYPE = np.dtype(
    [
        (column, np.int32)
        for column in (
            *("goal", *_TEXT_COLUMNS, "label"),
            *("microseconds", "multiplicity", "evidence_count"),
        )
    ]
)
BITS_PER_WORD = 63


class OutcomeGoal(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """The goal that the tactics of `path` lead to, in the proof of `lemma` stated on `line`."""

    lemma: str
    line: int
    path: tuple[str, ...]


class Outcomes(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The steps that were run in the file `library`. Construction validates every index."""

    library: str
    goals: list[OutcomeGoal]
    texts: list[str]
    # int32[step, column of `OUTCOME_DTYPE`]
    table: np.ndarray
    # Predicate `i` holds of a step if its row of `facts`, int64[step, word], has bit
    # `i % BITS_PER_WORD` of word `i // BITS_PER_WORD`.
    predicates: list[str]
    facts: np.ndarray
    # For each step in turn, `evidence_count` int32 indices into `texts` and their float32 values.
    evidence_names: np.ndarray
    evidence_values: np.ndarray

    def __post_init__(self) -> None:
        require_table(self.table, get_column_count(OUTCOME_DTYPE), "outcomes.table")
        steps = self.steps
        stops = {"goal": len(self.goals), "label": len(OutcomeLabel)}
        for column, stop in (stops | dict.fromkeys(_TEXT_COLUMNS, len(self.texts))).items():
            require_indices(steps[column], 0, stop, f"outcomes.{column}")
        require_condition(
            (self.table >= 0).all(), f"outcomes.table: expected no negative value in {self.library}"
        )
        evidence_shape = (int(steps["evidence_count"].sum(dtype=np.int64)),)
        for name, dtype, shape in (
            ("facts", np.int64, (len(steps), count_words(len(self.predicates)))),
            ("evidence_names", np.int32, evidence_shape),
            ("evidence_values", np.float32, evidence_shape),
        ):
            array = getattr(self, name)
            require_condition(
                array.dtype == dtype and array.shape == shape and np.isfinite(array).all(),
                f"outcomes.{name}: expected finite {np.dtype(dtype)} values of shape {shape}, "
                f"got {array.dtype} of shape {array.shape}",
            )
        require_indices(self.evidence_names, 0, len(self.texts), "outcomes.evidence_names")

    @property
    def steps(self) -> np.ndarray:
        """`table` as rows of `OUTCOME_DTYPE`."""
        return convert_to_rows(self.table, OUTCOME_DTYPE)


def count_words(predicate_count: int) -> int:
    """Return the number of columns of `Outcomes.facts` for `predicate_count` predicates."""
    return -(-predicate_count // BITS_PER_WORD)
