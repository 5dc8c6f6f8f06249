"""Optional libraries, imported where they are used."""

from importlib import import_module
from types import ModuleType

from riskset.errors import RisksetError


def require(module: str, extra: str) -> ModuleType:
    """The module, or an error with the command that installs the extra that holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise RisksetError(
            f"This needs {module.partition('.')[0]}, which could not be imported ({error}). "
            f'In a checkout of riskset, run: pip install ".[{extra}]"'
        ) from error
