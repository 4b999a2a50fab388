"""Finds every block of code in the manual, fenced or indented."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Snippet:
    page: Path
    line: int
    info: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def language(self):
        return self.info.partition(" ")[0]

    def before(self, language):
        """The earlier snippets of its page that are in `language`."""
        return [s for s in snippets_of(self.page, language) if s.line < self.line]


def snippets_of(page, language=None):
    """An indented block is taken to hold commands."""
    blocks = [t for t in MarkdownIt().parse(page.read_text()) if t.type in ("fence", "code_block")]
    found = [
        Snippet(page, t.map[0] + 1, t.info if t.type == "fence" else "sh", t.content)
        for t in blocks
    ]
    return [snippet for snippet in found if language in (None, snippet.language)]


def all_snippets(language=None):
    return [snippet for page in PAGES for snippet in snippets_of(page, language)]
