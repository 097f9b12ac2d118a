"""A MkDocs hook that gives the site a page for each file outside docs/ that the manual links to.

Such a link works as it is in a clone. The site cannot send it to the repository, which has no
public address.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

_LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")
_COPIES = "repository"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages. A link to a folder or a missing file gets none, and so fails the build."""
    docs = Path(config.docs_dir)
    linked = {
        _target(link, docs / page.src_uri)
        for page in files.documentation_pages()
        for link in _LINK.findall(page.content_string)
    }
    for path in sorted(linked):
        if path.is_file() and not path.is_relative_to(docs):
            uri = _place(path, docs).relative_to(docs).as_posix()
            files.append(File.generated(config, uri, content=_as_page(path, docs)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Point the manual's links at the added pages."""
    docs = Path(config.docs_dir)
    return _relink(markdown, docs / page.file.src_uri, docs)


def _target(link: str, source: Path) -> Path:
    return Path(os.path.normpath(source.parent / link))


def _place(path: Path, docs: Path) -> Path:
    """Give the path under docs/ at which the site has a file of the repository."""
    if path.is_relative_to(docs) or not path.is_relative_to(docs.parent):
        return path
    name = path.relative_to(docs.parent).as_posix().removesuffix(".md")
    return docs / _COPIES / f"{name}.md"


def _relink(text: str, source: Path, docs: Path) -> str:
    folder = _place(source, docs).parent
    return _LINK.sub(
        lambda link: os.path.relpath(_place(_target(link[0], source), docs), folder), text
    )


def _as_page(path: Path, docs: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return _relink(text, path, docs)
    return f"# `{path.relative_to(docs.parent).as_posix()}`\n\n````\n{text}````\n"
