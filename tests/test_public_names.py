"""Every public name is documented, and its examples run."""

import doctest
import inspect
import re
import typing

import pytest

import napari_trusseg as ts

NAMES = [name for name in ts.__all__ if callable(getattr(ts, name))]


def functions_of(name):
    """Return a public function, or the public methods of a public class."""
    public = getattr(ts, name)
    if not inspect.isclass(public):
        return [inspect.unwrap(public)]
    own = (getattr(public, member) for member in vars(public) if not member.startswith("_"))
    return [each for each in own if inspect.isfunction(each) or inspect.ismethod(each)]


@pytest.mark.parametrize("name", NAMES)
def test_its_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(ts, name)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public, name, globs={}):
        runner.run(test)
    assert runner.failures == 0
    assert runner.tries > 0 or inspect.isclass(public)


@pytest.mark.parametrize("name", NAMES)
def test_its_parameters_and_what_it_returns_are_described(name):
    assert inspect.getdoc(getattr(ts, name))
    for function in functions_of(name):
        text = inspect.getdoc(function)
        signature = inspect.signature(function)
        section = text.partition("Parameters\n---")[2]
        missing = [
            each
            for each in signature.parameters
            if each != "self" and not re.search(rf"^(\w+, )*{each}\b", section, re.M)
        ]
        assert missing == [], function
        assert signature.return_annotation is None or re.search("(Returns|Yields)\n---", text), (
            function
        )


@pytest.mark.parametrize("name", [name for name in NAMES if name.islower()])
def test_the_types_that_a_function_returns_are_public(name):
    def ours_in(hint):
        is_ours = inspect.isclass(hint) and hint.__module__.startswith(ts.__name__)
        return {hint.__name__} if is_ours else set().union(*map(ours_in, typing.get_args(hint)))

    returned = typing.get_type_hints(getattr(ts, name))["return"]
    assert ours_in(returned) - set(ts.__all__) == set()
