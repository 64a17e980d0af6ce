"""Parts that need a package beyond the base install."""

from importlib.util import find_spec

from ace_hitl.model.errors import HitlError


def require_extra(extra: str, package: str, what: str, otherwise: str = "") -> None:
    if not find_spec(package):
        raise HitlError(
            f"{what} needs the extra '{extra}'. In a clone: pip install '.[{extra}]'. "
            f"With pipx: pipx inject ace-hitl {package}. {otherwise}".strip(),
            code="missing_extra",
        )
