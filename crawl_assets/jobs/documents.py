"""How a job's pages and files become documents."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from crawl_assets.jobs.selectors import Css
from crawl_assets.jobs.sources import as_list
from crawl_assets.jobs.values import Section


class Documents(Section):
    """`documents: true` takes every default.

    The Markdown is CommonMark with GitHub's tables, and has no raw HTML. Formulas become TeX, code
    is fenced, tabs and `<details>` are unfolded, and links are absolute. Style sheets are not read,
    so text that only they hide may be kept.

    Files may be pdf, docx, pptx, xlsx, epub, odt, ods, odp, doc, ppt, xls, rtf, md, csv or txt.
    Their links are not followed, and they give no records.
    """

    css: Css | None = Field(
        None, description="Picks the content. Default, and where it matches nothing: it is found."
    )
    drop: Annotated[list[Css], BeforeValidator(as_list)] = Field(
        [], description="Selectors of what to leave out."
    )
    links: bool = Field(True, description="Keeps the addresses of links and images.")
    chunk_size: int = Field(2000, ge=100, le=1_000_000, description="Most characters in a chunk.")
    files: bool = Field(True, description="Also reads PDF, office, EPUB and text files.")


def _spell_out(value: Any) -> Any:
    """Either kind is checked alone, so that a mistake gives one message."""
    if isinstance(value, dict | Documents):
        return Documents.model_validate(value)
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise ValueError("must be true or false, or have keys such as `css`") from None


DocumentsEntry = Annotated[Documents | bool, BeforeValidator(_spell_out)]
