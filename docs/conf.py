"""The site's settings for Sphinx. `scripts/docs` builds it from the repository's root."""

import inspect
import re
from functools import partial, reduce
from pathlib import Path

import keras
from sphinx.util.inspect import stringify_signature

import keras_capsules as kc

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = r"\[([^]]+)\]\(([^)#:]+)[^):]*\)"
LISTINGS = {".py": "python", ".csv": "text", ".txt": "text", ".cff": "yaml", ".toml": "toml"}

project = html_title = "keras_capsules"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_static_path, html_css_files = ["site"], ["style.css"]
html_copy_source = html_show_copyright = False
suppress_warnings = ["toc.not_included"]  # the linked files are not in the sidebar
toc_object_entries_show_parents = "hide"

myst_heading_anchors = 4
nb_execution_mode = "off"  # the tests run the notebooks

default_role = "literal"
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_default_options = {"members": True, "exclude-members": "model_config"}


def with_linked_files(paths):
    """Those pages, and every page or text file that a reader can reach from them."""
    found = set()
    while paths:
        found.add(page := paths.pop())
        links = re.findall(LINK, page.read_text("utf-8")) if page.suffix not in LISTINGS else ()
        targets = {(page.parent / target).resolve() for _, target in links}
        paths |= {
            each for each in targets - found if each.suffix in source_suffix and each.exists()
        }
    return found


source_suffix = dict.fromkeys([".md", ".ipynb", *LISTINGS], "myst-nb")
root_doc = "docs/index"
include_patterns = [
    each.relative_to(ROOT).as_posix() for each in with_linked_files({*DOCS.glob("*.md")})
]


def navigation(index):
    """The sidebar has a group for each section of an index page, with the pages that it lists."""
    for title, section in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", index, re.M):
        rows = re.findall(rf"^\| {LINK}", section, re.M)
        pages = "".join(f"{text} <{path}>\n" for text, path in rows)
        yield f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n{pages}```\n"


def entry(match):
    """What stands for a line of the reference that lists a name."""
    *modules, name = match[1].split(".")
    named = reduce(getattr, [*modules, name], kc)
    kind = "class" if inspect.isclass(named) else "function" if callable(named) else "data"
    module = named.__class__.__module__ if kind == "data" else ".".join([kc.__name__, *modules])
    return f"```{{eval-rst}}\n.. auto{kind}:: {module}::{name}\n```\n"


def prepare_page(app, name, source):
    """The pages are plain Markdown, so what only Sphinx understands is added here."""
    path, (text,) = app.env.doc2path(name, base=False), source
    if language := LISTINGS.get(path.suffix):
        text = f"# `{path.as_posix()}`\n\n````{language}\n{text}\n````\n"
    elif name.endswith("/index"):
        text += "".join(navigation(text))
    elif name.startswith("docs/reference/"):
        text = re.sub(r"^- `kc\.([\w.]+)`$", entry, text, flags=re.M)
    if path.suffix == ".md":  # a folder has no page, so its name stays text
        folder = (ROOT / path).parent
        text = re.sub(LINK, lambda link: link[1] if (folder / link[2]).is_dir() else link[0], text)
    source[0] = text


def prepare_docstring(app, what, name, obj, options, lines):
    """Indented equations keep their layout."""
    lines[:] = re.sub(r"\n\n(?=    \S)", "\n\n.. code:: text\n\n", "\n".join(lines)).split("\n")


def constructor_signature(app, what, name, obj, options, signature, result):
    """Sphinx would show the bare `__new__` of a Keras layer, and all that pydantic checks."""
    if what == "class" and issubclass(obj, keras.Layer):
        found = inspect.signature(partial(obj.__init__, None))
        return stringify_signature(found, show_annotation=False, show_return_annotation=False), None
    return ("(**fields)", None) if what == "class" and hasattr(obj, "model_fields") else None


def setup(app):
    app.connect("source-read", prepare_page)
    app.connect("autodoc-process-docstring", prepare_docstring, priority=400)
    app.connect("autodoc-process-signature", constructor_signature)
