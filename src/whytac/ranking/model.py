"""A model as it is stored: settings, rules, feature weights, and the corpus of its examples."""

from pathlib import Path

import msgspec
import numpy as np

from whytac.base import archive
from whytac.corpus.tables import StoredCorpus
from whytac.ranking.binned_features import BIN_COUNT, FEATURE_NAMES, CandidateKind
from whytac.ranking.policy import Policy
from whytac.ranking.settings import Settings
from whytac.rules.clause import Rule

# The earliest models in format 1 lack these features, which have zero weight there.
_OPTIONAL_FEATURES = {"the steps before: template, lately", "the steps before: family, lately"}
_FEATURE_TABLE_SHAPE = (len(CandidateKind), BIN_COUNT)
_STORED_WEIGHT_DECIMALS = 3


class Model(msgspec.Struct, forbid_unknown_fields=True):
    """A stored model. Its constructor raises ValueError if the fields are inconsistent."""

    settings: Settings
    # A rule with an empty body is the prior of its tactic.
    rules: list[Rule]
    # The weights, [kind, bin], of each of `FEATURE_NAMES`. The paper preset has none.
    evidence: dict[str, np.ndarray]
    stored_corpus: StoredCorpus
    # The step count when the rules were learned. Later updates replace only the corpus.
    steps_learned: int = 0
    # Learned from outcomes. It is complete in itself; without one, the bundled policy is used.
    policy: Policy | None = None

    def __post_init__(self) -> None:
        self._validate_evidence()
        archive.require_condition(
            np.isfinite([rule.weight for rule in self.rules]).all(),
            "rules: expected finite weights",
        )
        examples = np.array([step for rule in self.rules for step in rule.examples])
        archive.require_indices(examples, 0, len(self.stored_corpus.corpus.steps), "rules.examples")

    def _validate_evidence(self) -> None:
        """Raise ValueError unless `evidence` has a valid table for each feature of the preset."""
        preset = self.settings.preset
        expected = set(FEATURE_NAMES if preset == "default" else ())
        unknown = sorted(self.evidence.keys() - expected)
        missing = sorted(expected - self.evidence.keys() - _OPTIONAL_FEATURES)
        archive.require_condition(
            not unknown, f"evidence: unknown features for the {preset} preset: {unknown}"
        )
        archive.require_condition(not missing, f"evidence: missing features: {missing}")
        for name, table in self.evidence.items():
            has_valid_layout = table.dtype == np.float32 and table.shape == _FEATURE_TABLE_SHAPE
            archive.require_condition(
                has_valid_layout and np.isfinite(table).all(),
                f"evidence[{name!r}]: expected finite float32 values of shape "
                f"{_FEATURE_TABLE_SHAPE}, got {table.dtype} of shape {table.shape}",
            )

    @property
    def feature_weights(self) -> np.ndarray:
        """`evidence` as one array, [kind, feature, bin], with zeros for an absent feature."""
        zeros = np.zeros(_FEATURE_TABLE_SHAPE, np.float32)
        return np.stack([self.evidence.get(name, zeros) for name in FEATURE_NAMES], axis=1)

    def save(self, path: Path) -> None:
        """Write the model to `path` atomically."""
        archive.save_archive(path, "model", self, high_compression=self.settings.from_scratch)

    @staticmethod
    def load(path: Path) -> Model:
        """Return the model stored at `path`, or raise WhytacError if it is invalid."""
        return archive.load_archive(path, "model", Model)


def group_weights_by_feature(weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return `weights`, [kind, feature, bin], rounded and in the form of `Model.evidence`."""
    return {
        name: weights[:, feature].round(_STORED_WEIGHT_DECIMALS)
        for feature, name in enumerate(FEATURE_NAMES)
    }
