"""Commands on the studies in a store."""

from .options import DEFAULT_STORE, Json, Name, Only, StoreFolder, load_results, print_json


def show(name: Name, store: StoreFolder = DEFAULT_STORE, only: Only = None, as_json: Json = False) -> None:
    """Print a stored study's verdict and ranking."""
    from .ranking import controllers_json, print_results

    results = load_results(name, store).only(only or ())
    if as_json:
        print_json({"study": results.manifest.name, "controllers": controllers_json(results)})
    else:
        print_results(results)
