"""The first thing that a worker runs, by path: Hermes loads a clone under a name of its own,
which a new process cannot import."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def load_package(name: str) -> None:
    parts = name.split(".")
    for end in range(1, len(parts)):
        parent = ".".join(parts[:end])
        sys.modules.setdefault(parent, ModuleType(parent))
    if name not in sys.modules:
        spec = spec_from_file_location(name, Path(__file__).parents[1] / "__init__.py")
        assert spec
        assert spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


if __name__ == "__worker__":
    given = globals()
    load_package(given["package"])
    import_module(".bulk.pool", given["package"]).become_worker(given["parent"])
