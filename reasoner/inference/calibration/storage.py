"""Opens the calibration of a run."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reasoner.errors import ReasonerError
from reasoner.inference.calibration.fitting import fit_calibration
from reasoner.inference.calibration.format1 import Format1Calibration
from reasoner.inference.calibration.model import CALIBRATION_FILE, Calibration
from reasoner.runs.serialization import Run

type SavedCalibration = Calibration | Format1Calibration


def load_calibration(directory: Path) -> SavedCalibration:
    path = directory / CALIBRATION_FILE
    try:
        return TypeAdapter(SavedCalibration).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError) as error:
        raise ReasonerError(f"{path} is missing or damaged.") from error


def open_calibration(
    run: Run, missing: float | None = None, recalibrate: bool = False
) -> tuple[SavedCalibration, list[str]]:
    """Return the run's calibration, and notes. The run directory is unchanged.

    `missing` overrides the missing rate, and otherwise `recalibrate` estimates it. Either fits the calibration again,
    unless it is of the current format and was saved with that setting.
    """
    if missing is not None and not 0 <= missing < 1:
        raise ReasonerError(f"missing must be in [0, 1), got {missing}")
    is_overridden, notes = recalibrate or missing is not None, []
    try:
        calibration: SavedCalibration | None = load_calibration(run.directory)
    except ReasonerError as error:  # after test=false, or an interruption after training
        calibration, notes = None, [f"{error} The probabilities were fitted again on opening the run."]
    is_current = isinstance(calibration, Calibration) and calibration.missing == missing
    if calibration is None or (is_overridden and not is_current):
        rate = missing if is_overridden else run.config["data"]["missing"]
        calibration = fit_calibration(run.scorer, run.dataset, rate, run.config["seed"])
    return calibration, [*notes, *filter(None, [calibration.warning])]
