"""Commands."""


def bundle() -> None:
    raise NotImplementedError


def verify() -> None:
    raise NotImplementedError
