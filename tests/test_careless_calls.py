"""A mistake in a call to the library is a `RailsiftError` that tells how to mend it in Python."""

import inspect
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest

import railsift
from railsift import RailsiftError, line
from railsift.line.tables import parse_km

TABLE = pd.DataFrame({"position_m": [1.0]})
MISTAKES = {
    "`recording` cannot be 'run.csv'; give a recording": lambda: railsift.detect("run.csv"),
    "`recordings` cannot be ['run.csv']": lambda: railsift.train(["run.csv"]),
    "`training` cannot be 'a.csv'": lambda: railsift.compare("a.csv", "b.csv"),
    "give a result from `railsift.detect`": lambda: railsift.save(TABLE, "out"),
    "perhaps you mean `tolerance_m`": lambda: railsift.evaluate(TABLE, TABLE, tolerance=3),
    "give a `datetime.date`": lambda: line.record_work("a.line", "tamping", date="2026-04-15"),
    "Setting km cannot be 'far'": lambda: railsift.Scenario(km="far"),
    "no setting sensor.rate;": lambda: railsift.Scenario(sensor={"rate": 2000}),
    "no setting cont;": lambda: railsift.Design(cont=3),
    "Setting count cannot be -1": lambda: railsift.Injection(count=-1),
    "Settings() takes only keywords": lambda: railsift.Settings("peak"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_its_remedy(message):
    with pytest.raises(RailsiftError, match=re.escape(message)):
        MISTAKES[message]()


@pytest.mark.parametrize("name", [n for n in line.__all__ if n.islower()])
def test_every_function_of_a_line_refuses_a_table_for_its_store(name):
    function = getattr(line, name)
    assert next(iter(inspect.signature(function).parameters)) == "store"
    with pytest.raises(RailsiftError, match="`store` cannot be this DataFrame; give a path"):
        function(TABLE)


def test_numpy_numbers_are_kilometres():
    assert (parse_km(np.int64(2)), parse_km(np.float32(0.5))) == (2.0, 0.5)


def test_an_estimator_that_warns_in_every_trial_is_heard_once():
    class Fussy(IsolationForest):
        def fit(self, rows):
            for trial in range(5):
                warnings.warn(f"trial {trial} went badly", stacklevel=1)
            return super().fit(rows)

    with pytest.warns(UserWarning, match="went badly") as caught:
        railsift.train(
            railsift.simulate(km=0.3),
            detector=Fussy(n_estimators=20),
            features="space",
            screen=False,
        )
    assert [str(warning.message) for warning in caught] == ["trial 0 went badly"]
