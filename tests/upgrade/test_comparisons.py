"""The comparisons notice a doctored answer."""

import pytest
from comparisons import assert_all_kept, differences, typed_keys

JOB = {"id": 1, "signal": None, "status": "running on n1", "allocation": [{"cpus": 2}]}
DOCTORED = [
    {key: value for key, value in JOB.items() if key != "signal"},
    JOB | {"id": "1"},
    JOB | {"id": None},
    JOB | {"allocation": []},
    JOB | {"allocation": [{"cores": 2}]},
]


@pytest.mark.parametrize("doctored", DOCTORED)
def test_a_lost_key_or_another_type_is_noticed(doctored):
    assert differences(JOB, doctored)
    with pytest.raises(AssertionError, match="lacks"):
        assert_all_kept(typed_keys(JOB), typed_keys(doctored), at_least=1)


def test_another_value_is_noticed():
    assert differences(JOB, JOB | {"allocation": [{"cpus": 4}]}) == [
        ".allocation[0].cpus: 2 became 4"
    ]


def test_new_keys_and_new_wording_pass():
    assert differences(JOB, JOB | {"added": 1, "status": "runs on n1"}) == []


def test_a_short_list_does_not_pass():
    with pytest.raises(AssertionError, match="only 0"):
        assert_all_kept([], [], at_least=1)
