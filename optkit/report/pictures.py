"""Drawing a Picture with matplotlib, in one style and without a display."""

import io
import re
import warnings
from typing import Any

from optkit.report.view import Picture

STYLE: Any = {
    "text.parse_math": False,  # a label such as $5 or $6 stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "optkit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 10),
    "legend.framealpha": 0.85,
}
WIDTH, HEIGHT = 9, 5.2  # inches


def render(picture: Picture, kind: str) -> bytes:
    """The picture as a png or svg file."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((WIDTH, HEIGHT), layout="constrained")
        axes = figure.add_subplot()
        axes.set_title(picture.title)
        picture.draw(axes)
        for each in figure.axes:
            _plain_logarithms(each)
        out = io.BytesIO()
        figure.savefig(out, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    # XML cannot hold the control characters that a label may.
    return re.sub(rb"[\x00-\x08\x0b-\x1f]", b" ", out.getvalue()) if kind == "svg" else out.getvalue()


def fit_height(axes: Any, rows: int) -> None:
    """Make a picture of a few rows no taller than they need."""
    axes.figure.set_figheight(min(HEIGHT, 1.2 + 0.5 * rows))


def _plain_logarithms(axes: Any) -> None:
    """A logarithmic axis labels itself in math text, which is switched off."""
    from matplotlib.ticker import AutoLocator, FuncFormatter, LogFormatter, LogLocator, NullFormatter

    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            low, high = sorted(axis.get_view_interval())
            if high < 100 * low:  # too short for powers of ten alone
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 8 * low else AutoLocator())
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(NullFormatter())
