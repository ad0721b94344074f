"""Writes a sample's files, and never replaces an existing file."""

from collections.abc import Callable, Mapping
from pathlib import Path

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.resources import DATA_DIRECTORY
from reasoner.samples.drugs import generate_drug_sample
from reasoner.samples.shop import generate_shop_sample
from reasoner.samples.staff import generate_staff_sample

SAMPLE_GENERATORS: dict[str, Callable[[], dict[str, bytes]]] = {
    "example": lambda: {name: (DATA_DIRECTORY / "example" / name).read_bytes() for name in ("facts.csv", "types.csv")},
    "staff": lambda: generate_staff_sample().files,
    "shop": lambda: generate_shop_sample().files,
    "drugs": lambda: generate_drug_sample().files,
}


def write_sample(name: str, output_directory: Path) -> list[Path]:
    """Write the files of the sample `name`, and return their paths."""
    if name not in SAMPLE_GENERATORS:
        raise ReasonerError(f'Unknown sample "{name}".{format_suggestion(name, SAMPLE_GENERATORS)}')
    return write_new_files(SAMPLE_GENERATORS[name](), output_directory.expanduser())


def write_new_files(files: Mapping[str, bytes], output_directory: Path) -> list[Path]:
    """Create all of `files`, or none of them if one exists or a write fails. Return their paths."""
    output_directory.mkdir(parents=True, exist_ok=True)
    created_paths: list[Path] = []
    try:
        for name, content in files.items():
            with (output_directory / name).open("xb") as file:
                created_paths.append(output_directory / name)
                file.write(content)
    except BaseException as error:
        for path in created_paths:
            path.unlink(missing_ok=True)
        if isinstance(error, FileExistsError):
            raise ReasonerError(f"{error.filename} already exists. Choose another directory with --out.") from error
        raise
    return created_paths
