"""Which settings matter: each one's share of the variance of the scores."""

import numpy as np

from bigcooc.evaluation.selection import largest_interactions, variance_shares
from bigcooc.report.analysis import Analysis, Unavailable
from bigcooc.report.grid import Grid
from bigcooc.report.labels import plural, score_text, value_text
from bigcooc.report.markup import Cell, Table
from bigcooc.settings import option


def count_effects_table(analysis: Analysis) -> Table:
    analysis.require_grid()
    return _effects(analysis.grid, analysis.grid.varying, analysis.grid_scorer.means, "count")


def trained_effects_table(analysis: Analysis) -> Table:
    configurations = analysis.study.configurations
    rows = [row for row, each in enumerate(configurations) if each["model"] not in ("count", "svd")]
    if len({configurations[row]["model"] for row in rows}) == len(rows):
        raise Unavailable("the job trains no model twice")
    grid = Grid(configurations, rows)
    # A setting that merely follows the model, as its defaults do, has no share of its own.
    varied = {name for model in grid.levels["model"] for name in analysis.labels.varying[model]}
    settings = [name for name in grid.varying if name == "model" or name in varied]
    return _effects(grid, settings, analysis.scorer.means, "trained")


def _effects(grid: Grid, settings: list[str], means: np.ndarray, kind: str) -> Table:
    rows = grid.rows[~np.isnan(means[grid.rows])]
    scores = means[rows]
    if not settings or len(np.unique(scores)) < 2:
        raise Unavailable(f"it takes {kind} configurations whose scores differ")
    factors = {name: grid.codes[name][rows] for name in settings}
    interactions = largest_interactions(scores, factors)
    shares = variance_shares(scores, factors | interactions)
    body = []
    for name in sorted(factors, key=lambda name: -shares[name]):
        levels = {v: means[grid.where(rows, name, v)].mean() for v in grid.values(rows, name)}
        ordered = sorted(levels, key=lambda value: -levels[value])
        ends = [
            Cell(value_text(name, value), detail=f"mean {score_text(levels[value])}")
            for value in (ordered[0], ordered[-1])
        ]
        body.append([Cell(option(name)), _share(shares[name]), *ends])
    shares["other interactions"] = max(0.0, 1 - sum(shares.values()))
    for name in (*interactions, "other interactions"):
        body.append([Cell(option(name)), _share(shares[name]), Cell(""), Cell("")])
    header = [Cell(text) for text in ("setting", "share of variance", "best value", "worst value")]
    note = (
        f"Of the mean similarity of {plural(len(rows), f'{kind} configuration')}, which runs from "
        f"{score_text(scores.min())} to {score_text(scores.max())}. A share depends on the range "
        "of values that the job tries."
    )
    if "neg" in shares:
        note += " The shift counts under neg, so PMI includes SPMI and PPMI includes SPPMI."
    return Table(f"Which settings matter to {kind} models", header, body, note, (0, 1, 2, 3))


def _share(share: float) -> Cell:
    return Cell(f"{share:.1%}", bar=share)
