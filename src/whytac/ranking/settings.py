"""Learning settings and the bundled model's path. Importing this does not load NumPy or Numba."""

from importlib import resources
from pathlib import Path
from typing import Literal

import msgspec

BUNDLED_MODEL_PATH = Path(str(resources.files("whytac") / "data" / "standard-library.model"))
Vocabulary = Literal["AF", "AR", "OF", "OR"]
# The paper preselects by TF-IDF, and the authors' talk by the Jaccard index.
_PRESELECTED_COUNTS = {"tfidf": 50, "jaccard": 10}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model is learned. Stored models contain these field names."""

    preset: Literal["default", "paper"] = "default"
    seed: int = 0
    # The default preset adds to the bundled model unless this is set.
    from_scratch: bool = False
    # The remaining fields apply to the paper preset, and have the paper's names.
    vocabulary: Vocabulary = "AF"
    # Positive examples per cluster, and negative examples per positive one.
    pos: int = 1
    neg: int = 32
    # The minimum precision of a rule on the validation steps.
    qualt: float = 0.18
    # Whether to learn from the orthogonalized labels, instead of the tactics as written.
    orthogonal: bool = True
    knn: Literal["tfidf", "jaccard"] = "tfidf"

    @property
    def uses_jaccard(self) -> bool:
        """Whether k-NN uses the Jaccard index."""
        return self.knn == "jaccard"

    @property
    def preselected_count(self) -> int:
        """The number of tactics that k-NN preselects."""
        return _PRESELECTED_COUNTS[self.knn]

    @property
    def adds_to_bundled(self) -> bool:
        """Whether the model's scores and examples are added to those of the bundled model."""
        return self.preset == "default" and not self.from_scratch


JACCARD_SETTINGS = Settings(preset="paper", knn="jaccard")
