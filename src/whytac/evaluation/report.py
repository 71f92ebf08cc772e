"""Renders the report on the paper's experiments: one page, with its data and figures."""

import base64
import csv
import io
from collections.abc import Callable, Sequence

import msgspec

from whytac.base.html import render_template
from whytac.evaluation import published
from whytac.evaluation.grid import GridPoint
from whytac.evaluation.metrics import PredictionMetrics

# The method name of the paper preset.
PRESET = "AF, the paper's settings"
_LEGENDS = {"frequency": "frequency", "knn": "k-NN"} | {
    vocabulary: f"k-NN + {vocabulary}" for vocabulary in published.BEST_SETTINGS
}
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


class SampleRule(msgspec.Struct, frozen=True, kw_only=True):
    """A learned rule as the report shows it."""

    tactic: str
    prolog: str
    english: str
    precision: float
    matches: int


class ReproductionResults(msgspec.Struct, frozen=True, kw_only=True):
    """All that the report shows. It is stored as `results.json`."""

    # For "all", "training", "validation" and "test".
    step_counts: dict[str, int] = msgspec.field(name="sizes")
    # Test files that require a file of the training theory.
    dependent_file_count: int = msgspec.field(name="dependent_files")
    grid: list[GridPoint]
    best: list[GridPoint]
    test: list[PredictionMetrics]
    without_orthogonalization: list[PredictionMetrics]
    talk: list[PredictionMetrics]
    sample_rules: list[SampleRule]


_TABLES: dict[str, Callable[[ReproductionResults], Sequence[msgspec.Struct]]] = {
    "grid.csv": lambda results: results.grid,
    "table1.csv": lambda results: results.best,
    "table2.csv": lambda results: results.test,
    "without-orthogonalization.csv": lambda results: results.without_orthogonalization,
    "talk.csv": lambda results: results.talk,
    "rules.csv": lambda results: results.sample_rules,
}
_FIGURE_NAMES = ("figure3.svg", "figure4.svg", "figure5.svg", "talk.svg")
_JSON_NAME, PAGE_NAME = "results.json", "index.html"
FILE_NAMES = (*_FIGURE_NAMES, *_TABLES, _JSON_NAME, PAGE_NAME)


def _escape_formula(value: object) -> object:
    """Return `value`, quoted if it is text that a spreadsheet would evaluate as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def _format_csv(records: Sequence[msgspec.Struct]) -> str:
    """Return `records` as CSV. An interval becomes two columns, and a list one per element."""
    rows = []
    for record in records:
        row: dict[str, object] = {}
        for name, value in msgspec.structs.asdict(record).items():
            if isinstance(value, tuple):
                row |= {f"{name}_low": value[0], f"{name}_high": value[1]}
            elif isinstance(value, list):
                row |= {f"{name}{k}": element for k, element in enumerate(value, 1)}
            else:
                row[name] = _escape_formula(value)
        rows.append(row)
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]) if rows else [])
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def _plot_figures(results: ReproductionResults) -> dict[str, str]:
    """Return the SVG text of each of `_FIGURE_NAMES`."""
    # Matplotlib is slow to import.
    from whytac.evaluation import figures

    pooled_talk = [metrics for metrics in results.talk if metrics.theory == "all"]
    svg_texts = (
        figures.plot_validation_f1(results.grid),
        figures.plot_training_times(results.grid),
        figures.plot_top_k(results.test, _LEGENDS),
        figures.plot_top_k(pooled_talk, _LEGENDS),
    )
    return dict(zip(_FIGURE_NAMES, svg_texts, strict=True))


def render_report(results: ReproductionResults) -> dict[str, str]:
    """Return the text of each of `FILE_NAMES`, with the page last."""
    svg_texts = _plot_figures(results)
    page = render_template(
        "report.html",
        results=results,
        test_metrics={(metrics.theory, metrics.method): metrics for metrics in results.test},
        image_urls={
            name: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
            for name, svg in svg_texts.items()
        },
        paper=published,
        preset=PRESET,
        legends=_LEGENDS,
    )
    tables = {name: _format_csv(get_records(results)) for name, get_records in _TABLES.items()}
    return svg_texts | tables | {_JSON_NAME: msgspec.json.encode(results).decode(), PAGE_NAME: page}
