"""`ok.write`: a model as an MPS or LP file."""

from optkit.algebra.model import Model
from optkit.core.errors import InputError
from optkit.core.files import PathLike, suffix_of, write_text
from optkit.formats.modelfiles.lp_writer import lp_text
from optkit.formats.modelfiles.mps_writer import mps_text
from optkit.formats.modelfiles.outgoing import without_cones

WRITERS = {".mps": mps_text, ".qps": mps_text, ".lp": lp_text}


def write(model: Model, path: PathLike) -> None:
    """Write a model as an .mps, .qps or .lp file, compressed if the name ends in .gz.

    The file holds what a solver would get: rules and nonlinear terms as rows, and cones as quadratic rows.
    """
    suffix = suffix_of(path)
    if suffix not in WRITERS:
        raise InputError(f"The name of {path} does not say a format to write. End it in .mps or .lp.")
    named = without_cones(model, f"An {suffix[1:].upper()} file")
    write_text(path, "".join(WRITERS[suffix](named, model.name)))
