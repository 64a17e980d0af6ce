"""The harness of the crash sweep, the order of syncs, the races and the mutations."""

import os
from pathlib import Path

import ace_hitl

SOURCE = Path(ace_hitl.__file__).parents[1]


def importing_from(source):
    """The environment of a process that takes `ace_hitl` from the folder `source`."""
    return os.environ | {"PYTHONPATH": str(source)}
