"""Splitting and repeating a stream without holding it in memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Values that are made anew each time they are iterated, and never if they are not."""

    def __init__(self, make: Callable[[], Iterable[T]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[T]:
        return iter(self._make())


def split_before(items: Iterable[T], opens: Callable[[T], bool]) -> Iterator[Iterator[T]]:
    """Groups of items, a new one at each that `opens` it. Use each before taking the next."""
    opened = 0

    def group_of(item: T) -> int:
        nonlocal opened
        opened += opens(item)
        return opened

    return (group for _, group in groupby(items, group_of))
