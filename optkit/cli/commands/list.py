from argparse import ArgumentParser, Namespace

from optkit.cli import shared

SUMMARY = "Show the families, or one family's formulations, tables, settings and instances."


def add_arguments(parser: ArgumentParser) -> None:
    name = parser.add_argument("family", nargs="?", metavar="FAMILY")
    name.completer = shared.complete_words  # type: ignore[attr-defined]
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.set_defaults(out=[])


def run(arguments: Namespace) -> int:
    from optkit.catalog.reference import families_view, family_record, family_view
    from optkit.catalog.registry import family, family_names

    chosen = [family(name) for name in ([arguments.family] if arguments.family else family_names())]
    view = family_view(chosen[0]) if arguments.family else families_view(chosen)
    shared.deliver(arguments, lambda: view, lambda: {"families": [family_record(each) for each in chosen]})
    return 0
