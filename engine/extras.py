"""The optional parts, and how to install them."""

import shlex
import sys

EXTRAS = {
    "local": ("torch>=2.6", "transformers>=4.50"),
    "parquet": ("pyarrow>=15",),
    "bedrock": ("boto3>=1.40",),
    "pandas": ("pandas>=2.2",),
    "inspect": ("inspect-ai>=0.3.298",),
    "figures": ("matplotlib>=3.8",),
}


def install_hint(extra: str) -> str:
    """The name of an optional extra with the command that installs it, to end a message with."""
    # By the packages' names: `.[local]` needs a clone, and an index's `seav` may not be ours.
    command = shlex.join([sys.executable, "-m", "pip", "install", *EXTRAS[extra]])
    return f"the extra [{extra}]: {command}"
