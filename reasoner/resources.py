"""Locates the built-in `configs/` and `data/` directories: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

CONFIG_DIRECTORY = _ROOT / "configs"
DATA_DIRECTORY = _ROOT / "data"
