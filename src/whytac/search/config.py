"""The parameters of a proof search. A cost is a negative natural logarithm of a probability."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# The policy is learned from the standard library, where some generators matter more or less than
# in projects.
_GENERATOR_COSTS = {
    "analogy": -0.8,
    "case-split": -1.0,
    "generalization": -3.0,
    "hypothesis": -0.7,
    "induction": -0.3,
    "introduction": -0.5,
    "ranker": 0.7,
    "unfolding": -0.7,
    "unused-tactic": 1.5,
}


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """Costs, timeouts and limits. The defaults were chosen on benchmarks/tuning.tsv."""

    # Added for each unsafe step, and for each safe one.
    step_cost: float = 0.15
    safe_step_cost: float = 0.05
    # The factor on the policy's cost of a step that has worked.
    result_cost_factor: float = 0.95
    # Its probability is first divided by this plus those of all edges of its goal.
    untried_probability: float = 0.2
    # The `n`-th edge of a goal that has the same action costs this times `log(n)` more.
    repeated_action_cost: float = 1.0
    # Added to the unsafe moves of a goal at which a safe one has worked; they recur below it.
    deferral_cost: float = 2.3
    # The cost of a goal's first visit, which competes with that of other goals' untried moves.
    visit_cost: float = 2.0
    # The search takes turns among these further costs for each unsafe step: the first follows a
    # promising path far, and the second tries everything near the root.
    depth_costs: tuple[float, ...] = (0.0, 1.5)
    # Subtracted from a subgoal, times the square root of its solved siblings' count.
    solved_sibling_rebate: float = 0.8
    # The least that a split costs after that rebate.
    min_split_cost: float = 0.3
    # Added to inductions, in the proportion by which the file's rate of them is below the usual.
    rare_induction_cost: float = 1.0
    usual_induction_rate: float = 0.4
    # Added to the moves of a goal that equals an unsolved one up to names and unused variables.
    duplicate_goal_cost: float = 4.0
    # A move that has failed `n` times in a row costs `failure_cost * log(1 + n)` more, and
    # `repeated_failure_cost` more if it failed on the same conclusion.
    failure_cost: float = 0.5
    repeated_failure_cost: float = 2.0
    # The factor on the costs of a move that begins the proof of another goal of the search.
    proving_move_factor: float = 0.5
    # A move that takes `t` seconds is tried as if it cost
    # `time_cost * log(1 + t / reference_seconds)` more.
    time_cost: float = 0.9
    reference_seconds: float = 0.002
    # Moves within this margin of a goal's cheapest one share its batch.
    batch_margin: float = 1.5
    max_batch_size: int = 48
    # A move that times out is retried, at a higher cost, with its timeout multiplied by the factor.
    tactic_timeout: float = 0.05
    timeout_factor: float = 4.0
    max_tactic_timeout: float = 3.2
    retry_cost: float = 2.5
    # Subgoals with more characters are dropped, unless the root goal is nearly that large.
    max_goal_characters: int = 30_000
    # Added to the moves of the generators with these names; infinity disables a generator.
    generator_costs: Mapping[str, float] = field(default_factory=_GENERATOR_COSTS.copy)


def _adjust_costs(**costs: float) -> SearchConfig:
    """Return the default configuration, with `costs` added for the generators of those names."""
    sums = {name: _GENERATOR_COSTS.get(name, 0.0) + cost for name, cost in costs.items()}
    return SearchConfig(generator_costs=_GENERATOR_COSTS | sums)


_VARIANTS = (
    SearchConfig(),
    # Deep case analysis.
    _adjust_costs(ranker=2.3, analogy=2.3, induction=-1.0),
    # Lemmas, and more time for automation.
    replace(_adjust_costs(induction=2.3, destruction=2.3), tactic_timeout=0.2),
    # The authors' habits.
    replace(_adjust_costs(ranker=-1.4), solved_sibling_rebate=1.5),
)


def get_config(variant: int) -> SearchConfig:
    """Return the configuration for `variant`. 0 is the default; later ones differ from it."""
    cycle, index = divmod(variant, len(_VARIANTS))
    config = _VARIANTS[index]
    return replace(config, result_cost_factor=config.result_cost_factor / (1 + cycle / 2))
