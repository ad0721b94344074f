import inspect
import io

import numpy as np
import pandas as pd
import pytest
from inference_helpers import SAVED_RUNS

from reasoner import Reasoner, ReasonerError

RUN_DIRECTORY = SAVED_RUNS / "hybrid"
TRIPLE = {"head": "person7", "relation": "lives_in", "tail": "city3"}
REQUIRED_ARGUMENTS = TRIPLE | {
    "folder": RUN_DIRECTORY,
    "source": [TRIPLE],
    "facts": [TRIPLE],
    "verdicts": [TRIPLE | {"verdict": "accepted"}],
    "suggestions": pd.DataFrame(),
}
METHOD_NAMES = [name for name, _ in inspect.getmembers(Reasoner, inspect.isroutine) if not name.startswith("_")]


@pytest.fixture(scope="module")
def model():
    return Reasoner.load(RUN_DIRECTORY)


def call_method(model, method_name, **arguments):
    method = getattr(model, method_name)
    parameters = inspect.signature(method).parameters.values()
    required = {each.name: REQUIRED_ARGUMENTS[each.name] for each in parameters if each.default is each.empty}
    return method(**required | arguments)


@pytest.mark.parametrize("method_name", METHOD_NAMES)
def test_every_parameter_rejects_an_object_of_an_unrelated_type(model, method_name):
    for name in inspect.signature(getattr(model, method_name)).parameters:
        with pytest.raises(ReasonerError, match=f"^{name} must be .*, got object"):
            call_method(model, method_name, **{name: object()})


@pytest.mark.parametrize(
    ("method_name", "name", "value"),
    [
        ("complete", "out", io.StringIO()),
        ("complete", "min_probability", "high"),
        ("complete", "top", True),
        ("complete", "relation", 5.5),
        ("complete", "relation", ["lives_in", None]),
        ("complete", "heads", 3),
        ("complete", "progress", 1),
        ("predict", "explain", "no"),
        ("score", "facts", io.StringIO("a,b,c")),
        ("export", "out", b"directory"),
        ("load", "folder", None),
        ("load", "model_class", dict),
        ("merged", "suggestions", pd.DataFrame()),
    ],
)
def test_an_invalid_argument_is_a_one_line_error_that_names_the_parameter(model, method_name, name, value):
    with pytest.raises(ReasonerError, match=f"^{name} .*$"):
        call_method(model, method_name, **{name: value})


def test_numpy_scalars_arrays_and_iterators_are_accepted(model):
    names = ["person7", "person14", "person21"]
    expected = model.complete("lives_in", top=2, min_probability=0, heads=names)
    assert len(expected) == 2
    for relation in np.array(["lives_in"]), iter(["lives_in"]):
        actual = model.complete(relation, top=np.int64(2), min_probability=np.float32(0), heads=iter(names))
        pd.testing.assert_frame_equal(actual, expected)
