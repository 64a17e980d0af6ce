"""The benchmark's own virtual environments, kept between runs in `.bench/`."""

import subprocess
import sys
from functools import cache
from pathlib import Path

DBOS_VERSION, NAH_VERSION = "3.9.0", "0.11.0"
CHECKOUT = Path(__file__).resolve().parent.parent


def product() -> Path:
    """The `bin` folder of a normal install. pip reinstalls a local folder every time."""
    return _install("product", str(CHECKOUT))


def web() -> Path:
    """Apart, so that nothing an extra brings can slow the other sections' starts."""
    return _install("web", f"{CHECKOUT}[web]")


@cache
def team() -> str:
    """The program of a team's server. Its clients use the normal install."""
    return str(_install("team", f"{CHECKOUT}[postgres]") / "ace-hitl")


def dbos() -> Path:
    return _install("dbos", f"dbos=={DBOS_VERSION}")


def nah() -> Path:
    return _install("nah", f"nah=={NAH_VERSION}")


def _install(name: str, requirement: str) -> Path:
    folder = CHECKOUT / ".bench" / name / "bin"
    pip = (str(folder / "python"), "-I", "-m", "pip", "--disable-pip-version-check")
    if not (folder / "pip").exists():
        _run(sys.executable, "-m", "venv", "--clear", str(folder.parent))
        # Its .pth file runs at every start, which would pad F and flatter each ratio.
        _run(*pip, "uninstall", "--yes", "setuptools")
    _run(*pip, "install", "--compile", requirement)
    return folder


def _run(*argv: str) -> None:
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{done.stdout}{done.stderr}")
