"""Parts for those who write a family: reading files and cells, graph helpers, and solving a bare Problem."""

from optkit.core.errors import listing
from optkit.core.files import read_text, suffix_of
from optkit.core.limits import check_limit
from optkit.formats import dimacs, tsplib
from optkit.formats.tables import cells
from optkit.formats.tables.grids import SUFFIXES
from optkit.formats.tables.margins import TOTAL
from optkit.formats.tables.spellings import loose_index
from optkit.formats.tokens import Tokens
from optkit.solvers.graphs.graph import Graph, adjacency, climb, reachable
from optkit.solvers.graphs.max_flow import stranded_nodes
from optkit.solvers.graphs.paths import NegativeCycle, potentials
from optkit.solvers.run import solve

__all__ = [
    "SUFFIXES", "TOTAL", "Graph", "NegativeCycle", "Tokens", "adjacency", "cells", "check_limit", "climb", "dimacs",
    "listing", "loose_index", "potentials", "reachable", "read_text", "solve", "stranded_nodes", "suffix_of", "tsplib",
]  # fmt: skip
