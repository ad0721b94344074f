"""Temporary changes to the environment variables of this process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def override_environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set `variables`, unset those that are None, and restore the previous values on exit."""
    previous = {name: os.environ.get(name) for name in variables}
    try:
        _update_environment(variables)
        yield
    finally:
        _update_environment(previous)


def _update_environment(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
