"""Fitting the weights of one stage by logistic regression, and growing rules on its errors."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

from whytac.corpus.outcomes import OutcomeLabel
from whytac.learning.outcomes.dataset import HELD_OUT_FOLD, PREDICATE_NAMES, OutcomeDataset
from whytac.ranking.policy import OutcomeRule, Policy, Stage
from whytac.search.predicates.registry import EFFECTS
from whytac.search.scoring.scorer import get_rule_key, is_known_at

_L2_REGULARIZATION, _MAX_ITERATIONS = 4.0, 120
# Evidence on fewer steps gets no weight.
_MIN_EVIDENCE_COUNT = 12
# A reason is never counted against its tactic.
_MIN_REASON_WEIGHT = 0.05
_MAX_CONDITIONS, _MIN_GAIN, _GAIN_REGULARIZATION = 3, 3.0, 2.0
# A further condition must multiply the gain by this.
_MIN_GAIN_FACTOR = 1.3
_IS_ABOUT_EFFECT = np.array([name in EFFECTS for name in PREDICATE_NAMES])


class StageRegression:
    """The weights at `stage` that, added to those of `base`, predict `dataset.credits`."""

    def __init__(self, dataset: OutcomeDataset, stage: Stage, base: Policy) -> None:
        self._dataset, self.stage = dataset, stage
        self._base_rules = {get_rule_key(rule): rule for rule in base.rules}
        labels = dataset.steps["label"]
        counts = dataset.steps["multiplicity"].astype(float)
        is_used = np.array([not text.startswith("its subgoals") for text in dataset.texts])
        if stage is Stage.AFTER:
            counts *= dataset.is_examined & np.isin(
                labels, (OutcomeLabel.UNKNOWN, OutcomeLabel.GOOD)
            )
            is_used[:] = True
        # [step]: how many steps each stands for; 0 for those that this stage does not score.
        self._counts, self._rows = counts, np.flatnonzero(counts)
        self._credits = dataset.credits[self._rows]
        evidence = dataset.evidence[self._rows]
        base_weights = np.array([base.evidence.get(text, (0, 0))[stage] for text in dataset.texts])
        self._base_scores = evidence @ (base_weights * is_used)
        self._base_scores += self._encode_rules(base.rules) @ [r.weights[stage] for r in base.rules]
        is_used &= np.bincount(evidence.indices, minlength=len(is_used)) >= _MIN_EVIDENCE_COUNT
        self._evidence_columns = np.flatnonzero(is_used)
        self._evidence = evidence[:, self._evidence_columns].astype(float)
        self._weights = np.zeros(len(self._evidence_columns))
        self._scores = self._base_scores

    @property
    def evidence_weights(self) -> dict[str, float]:
        """The fitted weight of each named evidence."""
        names = (self._dataset.texts[column] for column in self._evidence_columns)
        return dict(zip(names, self._weights.tolist(), strict=False))

    @property
    def rule_weights(self) -> list[float]:
        """The weight of each rule of the last fit."""
        return list(self._weights[len(self._evidence_columns) :].tolist())

    @property
    def scores(self) -> np.ndarray:
        """The score of each step of the dataset; 0 for those that this stage does not score."""
        scores = np.zeros(len(self._counts))
        scores[self._rows] = self._scores
        return scores

    def compute_held_out_loss(self) -> float:
        """Return the sum of the log losses of the held-out steps, under the last fit."""
        counts = (self._counts * (self._dataset.folds == HELD_OUT_FOLD))[self._rows]
        return float(counts @ (np.logaddexp(0, self._scores) - self._credits * self._scores))

    def _encode_rules(self, rules: Sequence[OutcomeRule]) -> sparse.csr_array:
        """Return the matrix [scored step, rule] with a 1 for each match."""
        no_rows = np.empty(0, np.int64)
        matches = [
            self._dataset.match_rule(rule) if is_known_at(rule, self.stage) else no_rows
            for rule in rules
        ]
        indices, offsets = np.concatenate([no_rows, *matches]), np.cumsum([0, *map(len, matches)])
        shape = len(self._counts), len(rules)
        return sparse.csc_array((np.ones(len(indices)), indices, offsets), shape).tocsr()[
            self._rows
        ]

    def fit_weights(self, rules: Sequence[OutcomeRule], *, uses_held_out: bool = False) -> None:
        """Fit the weights of the evidence and of `rules`, which extend those of the last fit."""
        matrix = sparse.hstack([self._evidence, self._encode_rules(rules)], format="csr")
        is_fitted = uses_held_out | (self._dataset.folds[self._rows] != HELD_OUT_FOLD)
        features, counts = matrix[is_fitted], self._counts[self._rows][is_fitted]
        targets, base_scores = self._credits[is_fitted], self._base_scores[is_fitted]
        # Scaling by the curvature of each weight makes L-BFGS converge in far fewer iterations.
        probabilities = special.expit(self._scores[is_fitted])
        hessians = counts * np.minimum(probabilities * (1 - probabilities), 0.05)
        scales = 1 / np.sqrt(features.power(2).T @ hessians + _L2_REGULARIZATION)

        def compute_loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the regularized loss of the weights `scaled * scales`, and its gradient."""
            weights = scaled * scales
            scores = base_scores + features @ weights
            loss = counts @ (np.logaddexp(0, scores) - targets * scores)
            gradient = features.T @ (counts * (special.expit(scores) - targets))
            penalty = _L2_REGULARIZATION * weights
            return loss + penalty @ weights / 2, (gradient + penalty) * scales

        minimums = np.full(matrix.shape[1], -np.inf)
        for index, rule in enumerate(rules, len(self._evidence_columns)):
            base = self._base_rules.get(get_rule_key(rule))
            if (rule.is_reason or (base and base.is_reason)) and is_known_at(rule, self.stage):
                minimums[index] = _MIN_REASON_WEIGHT - (base.weights[self.stage] if base else 0.0)
        if matrix.shape[1]:
            result = optimize.minimize(
                compute_loss,
                np.pad(self._weights, (0, matrix.shape[1] - len(self._weights))) / scales,
                jac=True,
                method="L-BFGS-B",
                bounds=optimize.Bounds(minimums / scales, np.inf),
                options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-6},
            )
            self._weights = result.x * scales
            self._scores = self._base_scores + matrix @ self._weights

    def grow_rules(self) -> list[OutcomeRule]:
        """Return, for each family that has one, the rule that best corrects the last fit.

        With `G0` and `G1` the sums of the negative gradients that a rule covers in the two training
        folds, and `H` that of the Hessians, its gain is `4 * G0 * G1 / (H + regularization)`.
        """
        dataset, probabilities = self._dataset, special.expit(self.scores)
        gradients = self._counts * (dataset.credits - probabilities)
        hessians = self._counts * probabilities * (1 - probabilities)
        derivatives = np.stack(
            [gradients * (dataset.folds == 0), gradients * (dataset.folds == 1), hessians]
        )
        is_training = (self._counts > 0) & (dataset.folds != HELD_OUT_FOLD)
        rules = (
            self._grow_rule(family, rows[is_training[rows]], derivatives.astype(np.float32))
            for family, rows in dataset.rows_by_family.items()
            if dataset.is_good[rows].any()
        )
        return [rule for rule in rules if rule]

    def _grow_rule(
        self, family: str, rows: np.ndarray, derivatives: np.ndarray
    ) -> OutcomeRule | None:
        """Return the rule grown for the steps at `rows`. `derivatives` is [G0 G1 H, step]."""
        is_allowed = ~_IS_ABOUT_EFFECT | (self.stage is Stage.AFTER)
        literals, best_gain = (list[str](), list[str]()), _MIN_GAIN / _MIN_GAIN_FACTOR
        for _ in range(_MAX_CONDITIONS):
            facts = self._dataset.facts[rows]
            covered = derivatives[:, rows] @ facts.astype(np.float32)
            # [derivative, whether the predicate is negated, predicate]
            sums = np.stack(
                [covered, derivatives[:, rows].sum(axis=1, keepdims=True) - covered], axis=1
            )
            gains = 4 * sums[0] * sums[1] / (sums[2] + _GAIN_REGULARIZATION)
            gains *= is_allowed & facts.any(axis=0) & ~facts.all(axis=0)
            is_negated, column = divmod(int(gains.argmax()), len(PREDICATE_NAMES))
            if gains.max() < best_gain * _MIN_GAIN_FACTOR:
                break
            best_gain, rows = gains.max(), rows[facts[:, column] != is_negated]
            literals[is_negated].append(PREDICATE_NAMES[column])
        required, forbidden = (tuple(sorted(names)) for names in literals)
        return (
            OutcomeRule(family=family, required=required, forbidden=forbidden)
            if any(literals)
            else None
        )
