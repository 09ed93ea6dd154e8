"""Commands."""


def report() -> None:
    raise NotImplementedError
