"""Plots the paper's figures from whytac's measurements, as SVG."""

import io
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure

from whytac.evaluation.grid import NEG_VALUES, POS_VALUES, GridPoint
from whytac.evaluation.metrics import MAX_K, PredictionMetrics

_COLORS = {
    "AF": "#0072b2",
    "AR": "#e69f00",
    "OF": "#009e73",
    "OR": "#cc79a7",
    "knn": "#000000",
    "frequency": "#888888",
}
_PLOTTED_QUALT_VALUES = (0.0, 0.18, 0.30)
_MAX_COLUMNS = 4
# An unused x position after each value of `pos` breaks the line there.
_POSITIONS_PER_POS = len(NEG_VALUES) + 1


def _render_svg(figure: Figure) -> str:
    """Return `figure` as SVG text that does not vary between runs."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "whytac", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _get_x_position(pos: int, neg: int) -> int:
    """Return the x coordinate of the setting `pos`, `neg`."""
    return _POSITIONS_PER_POS * POS_VALUES.index(pos) + NEG_VALUES.index(neg)


def _plot_grid(
    points: Sequence[GridPoint],
    qualt_values: Sequence[float],
    get_value: Callable[[GridPoint], float],
    y_label: str,
) -> str:
    """Return a plot of `get_value` over `points`, with one panel for each of `qualt_values`."""
    figure = Figure(figsize=(10, 0.9 + 2.4 * len(qualt_values)), layout="constrained")
    panels = figure.subplots(len(qualt_values), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, qualt in zip(panels, qualt_values, strict=True):
        for vocabulary in dict.fromkeys(point.vocabulary for point in points):
            values = [math.nan] * (_POSITIONS_PER_POS * len(POS_VALUES))
            for point in points:
                if (point.vocabulary, point.qualt) == (vocabulary, qualt):
                    values[_get_x_position(point.pos, point.neg)] = get_value(point)
            axes.plot(values, ".-", color=_COLORS[vocabulary], label=vocabulary)
        axes.set(ylabel=y_label, title=f"qualt = {qualt:.2f}" if len(panels) > 1 else "")
        axes.grid(axis="y", alpha=0.3)
    ticks = [
        (_get_x_position(pos, neg), f"P{pos} N{neg}")
        for pos, neg in itertools.product(POS_VALUES, NEG_VALUES)
    ]
    panels[-1].set_xticks(*zip(*ticks, strict=True), rotation=90, fontsize=7)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return _render_svg(figure)


def plot_validation_f1(points: Sequence[GridPoint]) -> str:
    """Return the paper's figure 3 as SVG: the validation F-1 of `points`."""
    return _plot_grid(points, _PLOTTED_QUALT_VALUES, lambda point: point.f1, "F-1")


def plot_training_times(points: Sequence[GridPoint]) -> str:
    """Return the paper's figure 4 as SVG: the CPU time of `points`."""
    return _plot_grid(points, _PLOTTED_QUALT_VALUES[:1], lambda point: point.seconds, "CPU seconds")


def plot_top_k(results: Sequence[PredictionMetrics], legends: Mapping[str, str]) -> str:
    """Return SVG with the top-k accuracy in each theory, for the methods that have `legends`."""
    theories = list(dict.fromkeys(result.theory for result in results))
    column_count = min(len(theories), _MAX_COLUMNS)
    row_count = math.ceil(len(theories) / column_count)
    size = max(2.5 * column_count, 6), 0.6 + 2.7 * row_count
    figure = Figure(figsize=size, layout="constrained")
    for index, theory in enumerate(theories):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        for result in results:
            if result.theory == theory and result.method in legends:
                axes.plot(
                    range(1, MAX_K + 1),
                    result.top,
                    "--" if result.method in ("knn", "frequency") else "-",
                    color=_COLORS[result.method],
                    label=legends[result.method],
                )
                axes.set_title(f"{theory} ({result.steps:,} states)", fontsize=10)
        y_label = "accuracy" if index % column_count == 0 else ""
        axes.set(xlabel="k", xticks=(1, 5, MAX_K), ylim=(0, None), ylabel=y_label)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(legends)
    )
    return _render_svg(figure)
