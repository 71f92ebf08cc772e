"""HTML rendering with the package's Jinja templates. Every inserted value is escaped."""

import jinja2
from markupsafe import Markup


def _format_code_spans(text: str) -> Markup:
    """Return `text` as escaped HTML, with each span between backticks as a `<code>` element."""
    return Markup().join(
        Markup("<code>{}</code>").format(segment) if index % 2 else segment
        for index, segment in enumerate(text.split("`"))
    )


def render_template(template_name: str, **variables: object) -> str:
    """Return the HTML of `templates/<template_name>`, rendered with `variables`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whytac"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "with_code": _format_code_spans,
        "percent": lambda fraction, decimals=0: f"{fraction:.{decimals}%}",
    }
    return environment.get_template(template_name).render(variables)
