"""One HTML page that needs no other file, no network and no script."""

import base64
import html
from collections.abc import Mapping, Sequence
from importlib import resources
from xml.etree import ElementTree

import jinja2
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from symbpinn.model.nesting import flattened
from symbpinn.results import wording
from symbpinn.results.summary import Summary

# A browser takes seconds to lay out more mathematics than this. The spec itself is always shown whole.
_MOST_TYPESET, _LONGEST_TYPESET = 60, 4000

_CAPTIONS = {
    "solution": "The solution, and the difference that shows its error.",
    "family": "Members of the family, coloured by parameter.",
    "outputs": "The outputs across the family.",
    "snapshots": "The solution at several times, on one colour scale.",
    "animation": "The solution in time.",
    "convergence": "Each solver's error estimate as it worked.",
    "fit": "The data and the fitted model.",
    "misfits": "What the fit leaves unexplained, in units of the noise.",
    "unknown_functions": "The fitted functions.",
}


def page(summary: Summary, spec: str, latex: Sequence[str], pictures: Mapping[str, bytes]) -> str:
    """`latex` has a line for each statement, and `pictures` the contents of each image file by its name."""
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    typeset = [line for line in latex if len(line) <= _LONGEST_TYPESET][:_MOST_TYPESET]
    return template.render(
        summary=summary,
        wording=wording,
        spec=spec,
        mathematics=[_mathml(line) for line in typeset],
        abridged=len(typeset) < len(latex),
        figures=[_figure(name, contents) for name, contents in pictures.items()],
        settings={name: value for name, value in flattened(summary.settings).items() if value is not None},
    )


def _figure(file: str, contents: bytes) -> dict[str, str]:
    name, _, kind = file.rpartition(".")
    source = f"data:image/{kind};base64,{base64.b64encode(contents).decode()}"
    return {"source": source, "caption": _CAPTIONS.get(name.partition("-")[0], name)}


def _mathml(latex: str) -> Markup:
    """The converter's own serialiser unescapes all text, so that a file's name could become markup."""
    root = convert_to_element(latex, display="block")
    for element in root.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib = {
            key: html.unescape(value) for key, value in element.items() if key not in ("href", "style")
        }
    return Markup(ElementTree.tostring(root, encoding="unicode", short_empty_elements=False))
