"""`engine`, `store` and `sample_data` are common names, which a user's own code may also have."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path

OUR_PACKAGES = ("engine", "store", "sample_data")
ROOT = Path(__file__).resolve().parents[1]


def shadowed() -> dict[str, str]:
    """Our packages that an import would find somewhere else, with that place."""
    found = {}
    for name in OUR_PACKAGES:
        origin = (spec := find_spec(name)) and spec.origin
        if not origin or Path(origin).resolve() != (ROOT / name / "__init__.py").resolve():
            found[name] = origin or "another folder"
    return found


def prefer_our_own() -> None:
    """For the command, whose process is ours whatever PYTHONPATH says."""
    for name in shadowed():
        spec = PathFinder.find_spec(name, [str(ROOT)])
        if spec and spec.loader:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


def refuse_shadows() -> None:
    """For the API, which runs in the user's process and must leave their modules alone."""
    for name, origin in shadowed().items():
        if name != "sample_data":  # only the demo needs it
            raise ImportError(
                f"seav needs its own `{name}` package, but `import {name}` finds {origin}. "
                "Rename that one, start Python in another folder, or use the `seav` command."
            )
