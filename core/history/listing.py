"""The state of the whole store."""

from msgspec import Struct
from msgspec.structs import asdict

from .. import __version__
from ..model import Keep
from ..settings import Settings
from ..store import Store


class StoreStatus(Struct, frozen=True):
    version: str
    home: str
    runs: int
    size: int  # bytes on disk
    keep: Keep
    lanes: dict[str, bool]
    altered: tuple[str, ...] | None = None  # the runs that fail their digests; None if not checked


def status(store: Store, settings: Settings, verify: bool = False) -> StoreStatus:
    with store.snapshot() as snapshot:
        return StoreStatus(
            version=__version__,
            home=str(store.path.parent),
            runs=len(snapshot.ids()),
            size=store.size(),
            keep=settings.keep,
            lanes=asdict(settings.lanes),
            altered=tuple(snapshot.verify()) if verify else None,
        )
