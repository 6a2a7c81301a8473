"""The path of each chain of a sampler."""

from typing import Any

import numpy as np

from symbayes.answers.sampling import Draws
from symbayes.answers.sampling.draws import labels
from symbayes.render.figures.canvas import BLUE, OTHERS, caption, name_axes, panels

MOST_TRACES = 6


def plot_traces(draws: Draws, title: str | None = None, ax: Any = None) -> Any:
    """Of a large model, the worst-mixed entry of each unknown, then the next worst."""
    columns = draws.columns()
    figures, ranks = {}, {}
    for name in draws.unknowns:
        rhat, size = np.ravel(draws.rhat[name]), np.ravel(draws.ess_bulk[name])
        order = np.argsort(np.argsort(size, kind="stable"))
        for place, label in enumerate(labels(name, draws[name].shape[2:])):
            figures[label], ranks[label] = (rhat[place], size[place]), order[place]
    worst = sorted(columns, key=lambda label: (ranks[label], figures[label][1]))[:MOST_TRACES]
    shown = [label for label in columns if label in worst]
    result, axes = panels(ax, len(shown), 1, 1.15, title, shared=True)
    colours = (BLUE, *OTHERS)
    for each, label in zip(axes, shown, strict=True):
        for chain, path in enumerate(columns[label]):
            colour = colours[chain % len(colours)]
            each.plot(range(1, len(path) + 1), path, color=colour, linewidth=0.5, alpha=0.75)
        each.margins(x=0)
        name_axes(each, "draw" if each is axes[-1] else "", label)
        rhat, size = figures[label]
        words = "constant" if np.isnan(rhat) else f"R-hat {rhat:.3f}, {size:,.0f} effective draws"
        caption(each, words, "right")
    kind = "independent draws" if draws.independent else "Gibbs sampling"
    caption(axes[0], f"{draws.chains} chains, {kind if draws.mixed else 'NOT MIXED'}")
    return result
