import io
import json

import pytest

from nursery_tasks.places.sources.overture.features import BadFile
from nursery_tasks.places.sources.overture.formats import read_features
from tests.fakes.overture import feature


def names_in(text):
    return [one.name for one in read_features(io.BufferedReader(io.BytesIO(text.encode())))]


@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_endless_nesting_is_refused_before_it_takes_the_memory(start, end):
    with pytest.raises(BadFile, match="nested too deeply"):
        names_in(f'{{"features": [{start * 5000}1{end * 5000}]}}')


def test_brackets_in_names_do_not_add_up_to_nesting():
    names = [f"Clinic [{number}" for number in range(500)]
    assert names_in(json.dumps({"features": list(map(feature, names))})) == names
