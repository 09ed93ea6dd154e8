"""Commands."""


def ui() -> None:
    raise NotImplementedError


def publish() -> None:
    raise NotImplementedError
