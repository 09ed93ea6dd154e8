"""The `platform` command. Commands import what they need when they run, so that `--help` is quick."""

import io
import sys
from typing import Annotated, Any

import typer

from ...platform.errors import EvosteerError, describe_os_error
from ...platform.garbage import collect_rarely
from ...platform.text import printable
from . import (
    algorithms,
    bundle,
    checks,
    controllers,
    exchange,
    mlflow_commands,
    report,
    study_files,
    study_run,
    study_stored,
)

_INTERRUPTED = 130  # how Typer ends after Ctrl-C
_STYLE: dict[str, Any] = {
    "rich_markup_mode": None,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
app = typer.Typer(
    help="Compare ways to control an evolutionary algorithm's parameters: rules, bandits, learned policies and "
    "language models. Start with `platform study run quickstart`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    **_STYLE,
)
study = typer.Typer(help="Run studies, and work with their results.", no_args_is_help=True, **_STYLE)
app.add_typer(study, name="study")
for name, listing, check in (
    ("controllers", controllers.list_types, checks.check_controller),
    ("algorithms", algorithms.list_algorithms, checks.check_algorithm),
):
    types = typer.Typer(**_STYLE)
    types.callback(invoke_without_command=True)(listing)
    types.command("check")(check)
    app.add_typer(types, name=name)
app.command()(mlflow_commands.ui)
for command in (
    study_run.run,
    study_run.tune,
    study_files.init,
    study_stored.list_,
    study_stored.show,
    study_stored.delete,
    report.report,
    report.inspect,
    exchange.export,
    exchange.import_,
    mlflow_commands.publish,
    bundle.bundle,
    bundle.verify,
):
    study.command(command.__name__.rstrip("_"))(command)


def _print_version(asked: bool) -> None:
    if asked:
        from ...platform.versions import computing_versions

        print(f"evosteer {computing_versions()['evosteer']}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack some letters of a reply
    try:
        app()
    except SystemExit as ending:
        if ending.code != _INTERRUPTED:
            raise
        _fail("interrupted. Finished work is kept; run the command again to resume.", 1)
    except EvosteerError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(describe_os_error(error), 1)


def _fail(message: str, status: int) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    main()
