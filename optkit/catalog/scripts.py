"""Running the .py file that a user names, and finding the model or family in it."""

import ast
import inspect
import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import optkit
from optkit.algebra.model import Model
from optkit.catalog.family import Family
from optkit.core.errors import InputError, OptkitError, listing, suggestion

MODEL_NAMES = ("model", "m", "problem", "prob")
BUILDER_NAMES = ("build", "build_model", "make_model", "create_model", "model")


def load_script(path: Path, settings: Mapping[str, Any]) -> Model | Family[Any]:
    """The script's Family, or what its `build(...)` returns for the settings, or its one model."""
    with user_code(path):
        names = runpy.run_path(str(path), run_name=path.stem)
    for value in names.values():
        if isinstance(value, Family):
            return value
    models = {name: value for name, value in names.items() if _kind_of(value)}
    builder = next((names[name] for name in BUILDER_NAMES if inspect.isfunction(names.get(name))), None)
    if builder is not None and (settings or not models):
        known = inspect.signature(builder).parameters
        for name in settings:
            if name not in known and not any(each.kind is each.VAR_KEYWORD for each in known.values()):
                raise InputError(
                    f"{builder.__name__}() in {path} has no parameter {name!r}. {suggestion(name, known)}"
                )
        with user_code(path):
            models = {"model": builder(**{name: _literal(value) for name, value in settings.items()})}
    elif settings:
        raise InputError(
            f"--set needs {path} to define a function, such as build({next(iter(settings))}=...)."
        )
    chosen = [models[name] for name in MODEL_NAMES if name in models] or list(
        {id(m): m for m in models.values()}.values()
    )
    if len(chosen) > 1 and not set(MODEL_NAMES) & set(models):
        raise InputError(f"{path} defines several models ({listing(models)}). Name the one to solve `model`.")
    if not chosen or (model := as_model(chosen[0])) is None:
        raise InputError(
            f"{path} defines no model. Write model = ok.Model(...), or a build() that returns one."
        )
    return model


def as_model(value: Any) -> Model | None:
    """Our own, Pyomo's or PuLP's model as a Model, and None for anything else."""
    kind = _kind_of(value)
    return None if kind is None else value if kind == "optkit" else getattr(optkit, f"from_{kind}")(value)


def _kind_of(value: Any) -> str | None:
    ancestors = {(kind.__module__.split(".")[0], kind.__name__) for kind in type(value).__mro__}
    known = {("optkit", "Model"), ("optkit", "SmoothModel"), ("pyomo", "Model"), ("pulp", "LpProblem")}
    return next((package for package, _ in ancestors & known), None)


def _literal(value: Any) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value) if isinstance(value, str) else value
    return value


@contextmanager
def user_code(path: Path) -> Iterator[None]:
    """Run the user's code with its folder importable, its printing kept off our output, and errors by line."""
    sys.path.insert(0, str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        kind = "" if isinstance(error, OptkitError) else f"{type(error).__name__}: "
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {kind}{error}") from error
    finally:
        sys.path.remove(str(path.resolve().parent))
