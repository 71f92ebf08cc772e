"""An open file, with its cached ranker, earlier proofs and premises."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whytac.base.array_cache import load_or_compute
from whytac.base.files import compute_digest
from whytac.context.goal_encoder import GoalEncoder, TracedGoal, find_parent_step
from whytac.context.libraries.precedents import LibraryPrecedents
from whytac.context.models import select_policy
from whytac.coq.environment import CoqEnvironment
from whytac.coq.open_file import OpenFile
from whytac.coq.recording import lemmas
from whytac.coq.recording.checkpoints import Checkpoint, OpenProof
from whytac.coq.recording.document import Document
from whytac.corpus.environment import StateId
from whytac.corpus.nodes import NODE_DTYPE, StateEncoder
from whytac.corpus.tables import Corpus, CorpusFile, concatenate_corpora
from whytac.premises.index import PremiseIndex, Statements, encode_lemma_statements
from whytac.premises.selection import PremiseSelector
from whytac.ranking.compiled_model import CODE_VERSION, CompiledModel
from whytac.ranking.default_ranker import DefaultRanker
from whytac.ranking.paper_ranker import PaperRanker
from whytac.ranking.policy import Policy
from whytac.ranking.ranker import Ranker
from whytac.ranking.visibility import VisibilityPolicy, is_not_dependent


@dataclass(frozen=True, kw_only=True)
class ProofContext:
    """The open proof, with the components that run, encode and rank its goals."""

    proof: OpenProof
    environment: CoqEnvironment
    encoder: GoalEncoder
    ranker: Ranker
    policy: Policy
    # The libraries of the same project that the file requires.
    project_libraries: tuple[str, ...]
    # Built on first use, because only a search needs it.
    get_premise_selector: Callable[[], PremiseSelector]
    # Objects by their class, which stay valid until the proof's statement or scope changes.
    proof_cache: dict[type, object]

    def get_traced_goals(self, state: StateId) -> list[TracedGoal]:
        """Return the goals in focus at `state`, each with its parent step in the user's proof."""
        return [
            TracedGoal(goal=goal, parent=find_parent_step(self.proof.trace, index))
            for index, goal in enumerate(self.environment.get_goals(state))
        ]


@functools.lru_cache(maxsize=4)
def _load_library_statements(corpus_paths: tuple[Path, ...]) -> Statements:
    """Return the encoded lemma statements of the cached library corpora at `corpus_paths`.

    The paths are a sufficient cache key, because each file name is a digest of its inputs.
    """

    def encode_as_bytes() -> Statements:
        """Return the statements, with their nodes viewed as bytes."""
        corpus = concatenate_corpora([Corpus.load(path) for path in corpus_paths])
        statements = encode_lemma_statements(StateEncoder(corpus), corpus.lemmas)
        return statements._replace(trees=statements.trees.view_as(np.dtype(np.uint8)))

    # A cached dtype would lose its alignment flag, and every kernel would be compiled again.
    statements = load_or_compute(
        "statements", compute_digest(CODE_VERSION, corpus_paths), Statements, encode_as_bytes
    )
    return statements._replace(trees=statements.trees.view_as(NODE_DTYPE))


class FileContext:
    """An open file, from which a `ProofContext` is made for the proof that is currently open.

    `get_models` is called for each context, so that a newly learned model takes effect.
    `visibility` selects the files whose steps may serve as examples. With
    `uses_installed_libraries`, the installed libraries that the file loads add their proofs.
    """

    def __init__(
        self,
        file: OpenFile,
        get_models: Callable[[], Sequence[CompiledModel]],
        visibility: VisibilityPolicy = is_not_dependent,
        *,
        uses_installed_libraries: bool = False,
    ) -> None:
        self.file, self._get_models, self._visibility = file, get_models, visibility
        self._libraries = LibraryPrecedents() if uses_installed_libraries else None
        self._cached_ranker: tuple[object, Ranker] | None = None
        # The checkpoints up to the last change of scope before the ranker last entered a proof.
        self._entered_history: list[Checkpoint] = []
        # The proofs saved by then, and the premises then in scope.
        self._preceding: tuple[Corpus, PremiseIndex] | None = None
        # The statement and the premises of the last proof, and its `ProofContext.proof_cache`.
        self._cached_proof: tuple[Checkpoint, PremiseIndex, dict[type, object]] | None = None

    @property
    def document(self) -> Document:
        """The sentences that Coq has executed."""
        return self.file.document

    @contextmanager
    def open_proof_context(self) -> Iterator[ProofContext]:
        """Yield the context of the open proof, and roll Coq's state back on exit."""
        document = self.document
        proof = document.proof
        assert proof, "callers check that a proof is open"
        unchanged_step_count = self._update_preceding()
        assert self._preceding
        corpus, premises = self._preceding
        statement, cached = document.history[proof.statement_index], self._cached_proof
        if cached is None or cached[0] is not statement or cached[1] is not premises:
            cached = self._cached_proof = statement, premises, {}
        with document.temporary_state():
            environment = CoqEnvironment(document)
            encoder = GoalEncoder(environment)
            models = self._get_models()
            ranker = self._get_ranker(models, corpus.files[0])
            ranker.enter_proof(corpus, unchanged_step_count, premises, encoder)
            build_selector = functools.partial(PremiseSelector, premises, len(corpus.proofs))
            yield ProofContext(
                proof=proof,
                environment=environment,
                encoder=encoder,
                ranker=ranker,
                policy=select_policy(models),
                project_libraries=tuple(self.file.get_required_sources()),
                get_premise_selector=functools.cache(build_selector),
                proof_cache=cached[2],
            )

    def _get_ranker(self, models: Sequence[CompiledModel], file: CorpusFile) -> Ranker:
        """Return the cached ranker, rebuilt if `models` or `file.requires` have changed."""
        if self._libraries and models[-1].settings.preset != "paper":
            # The ranker takes later examples to be more recent, so a project's model stays last.
            libraries = self._libraries.load_models(self.document, file.requires)
            models = [models[0], *libraries, *models[1:]]
        cache_key = [id(model) for model in models], file.requires
        if self._cached_ranker is None or self._cached_ranker[0] != cache_key:
            ranker_class = PaperRanker if models[-1].settings.preset == "paper" else DefaultRanker
            self._cached_ranker = cache_key, ranker_class(models, file, self._visibility)
        return self._cached_ranker[1]

    def _update_preceding(self) -> int:
        """Collect the proofs and lemmas before the open proof, unless they are already current.

        Return how many leading steps of the resulting corpus are unchanged since the last call.
        """
        document, entered = self.document, self._entered_history
        history = document.history[: document.history[-1].scope.last_change_index + 1]
        # A checkpoint is shared only if all earlier ones are.
        common_length = bisect.bisect(
            range(min(len(entered), len(history))),
            False,
            key=lambda index: entered[index] is not history[index],
        )
        if self._preceding is None or not common_length == len(history) == len(entered):
            with document.temporary_state():
                document.declare_lemmas()
                library_paths = lemmas.cache_library_lemmas(
                    document.state_parser, document.launch.compiled, self.file.workers.progress
                )
                corpus = document.build_corpus(list(library_paths))
            library_statements = _load_library_statements(tuple(library_paths.values()))
            file_statements = encode_lemma_statements(StateEncoder(corpus), corpus.lemmas)
            self._preceding = corpus, PremiseIndex([library_statements, file_statements])
        self._entered_history = history
        unchanged_proof_count = history[common_length - 1].saved_proof_count if common_length else 0
        return int(np.searchsorted(self._preceding[0].steps["proof"], unchanged_proof_count))
