"""Every public name is in the reference, with its arguments and an example."""

import dataclasses
import inspect
import re

import keras_capsules as kc
from tests.helpers import ROOT


def public_names(module=kc, prefix="kc"):
    for name in module.__all__:
        if inspect.ismodule(named := getattr(module, name)):
            yield from public_names(named, f"{prefix}.{name}")
        elif name != "__version__":
            yield f"{prefix}.{name}", named


PUBLIC = dict(public_names())


def own_members(cls):
    """Methods and properties, but for those that a base class describes or the reference hides."""
    for name in vars(cls):
        member = getattr(cls, name)
        hidden = name.startswith("_") or ":meta private:" in (member.__doc__ or "")
        inherited = any(hasattr(each, name) for each in cls.__bases__)
        if (inspect.isroutine(member) or isinstance(member, property)) and not (
            hidden or inherited
        ):
            yield name, member


def undescribed_arguments(function, doc):
    arguments = inspect.signature(function).parameters.keys() - {"self", "kwargs"}
    return arguments - set(re.findall(r"^ +\**(\w+): \S", doc, re.M))


def undescribed_fields(cls):
    fields = inspect.get_annotations(cls).keys()
    if cls is kc.Recipe:  # its fields stand once, in the manual's table
        return fields - set(re.findall(r"`(\w+)`", (ROOT / "docs/recipes.md").read_text("utf-8")))
    return fields - set(re.findall(r'^    (\w+): .*\n    """', inspect.getsource(cls), re.M))


def gaps(named):
    doc = named.__doc__ or ""
    if ">>> " not in doc:
        yield "an example"
    if not inspect.isclass(named):
        yield from undescribed_arguments(named, doc)
        return
    if dataclasses.is_dataclass(named) or issubclass(named, tuple) or hasattr(named, "model_dump"):
        yield from undescribed_fields(named)
    elif "__init__" in vars(named):
        yield from undescribed_arguments(named.__init__, doc)
    for key, member in own_members(named):
        if not member.__doc__:
            yield f"a docstring for {key}"
        elif callable(member):
            yield from undescribed_arguments(member, member.__doc__)
            if f"{key}(" not in (doc + member.__doc__).partition(">>>")[2]:
                yield f"an example of {key}"


def test_every_public_name_describes_its_arguments_and_has_an_example():
    missing = {name: [*gaps(named)] for name, named in PUBLIC.items() if callable(named)}
    assert {name: lacks for name, lacks in missing.items() if lacks} == {}


def test_the_reference_lists_each_public_name_once():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    assert sorted(re.findall(r"^- `(kc\.[\w.]+)`$", text, re.M)) == sorted(PUBLIC)
