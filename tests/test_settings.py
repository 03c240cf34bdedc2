from dataclasses import asdict

import pytest

import napari_trusseg as ts


def test_text_is_converted_to_each_settings_type():
    changed = ts.Settings().changed({"temperature": "2", "whiten": "false", "landmarks": "20"})
    assert changed.deformation.temperature == 2.0
    assert changed.deformation.landmarks == "20"
    assert changed.patterns.whiten is False


@pytest.mark.parametrize("change", [{"heat": 1}, {"temperature": -1}, {"refit": "rigid"}])
def test_a_bad_setting_is_named(change):
    with pytest.raises(ts.TrussegError, match=next(iter(change))):
        ts.Settings().changed(change)


def test_no_name_stands_in_two_groups():
    names = [name for group in asdict(ts.Settings()).values() for name in group]
    assert len(names) == len(set(names))
