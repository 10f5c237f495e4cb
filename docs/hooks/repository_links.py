"""A MkDocs hook that lets a page link to a file outside ``docs``, such as ``../CHANGELOG.md``.

Such a link works in the repository, but would lead out of the site. So each file that is linked to
is copied into the site's folder ``repository``, and the link is pointed at the copy. A link to a
file that does not exist is left alone, for MkDocs to report.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

COPIES = Path("repository")
RELATIVE_LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def on_files(files, config):
    """Add each outside file that a page links to, and any that such a file links to in turn."""
    pages = list(files.documentation_pages())
    while pages:
        source = Path(pages.pop().abs_src_path)
        for link in RELATIVE_LINK.findall(source.read_text(encoding="utf-8")):
            target = (source.parent / link).resolve()
            place = _place_in_site(target, config)
            if place and place.is_relative_to(COPIES) and place.as_posix() not in files.src_uris:
                copy = File.generated(config, place.as_posix(), abs_src_path=str(target))
                files.append(copy)
                if copy.is_documentation_page():
                    pages.append(copy)
    return files


def on_page_markdown(markdown, page, config, **_):
    """Return a page's Markdown with each relative link pointing at its file's place in the site."""
    folder = Path(page.file.abs_src_path).parent

    def redirect(link):
        place = _place_in_site((folder / link[0]).resolve(), config)
        return os.path.relpath(place, Path(page.file.src_uri).parent) if place else link[0]

    return RELATIVE_LINK.sub(redirect, markdown)


def _place_in_site(path, config):
    """Return a file's path within the site, or None if it is not a file of the repository."""
    docs = Path(config.docs_dir).resolve()
    if not (path.is_file() and path.is_relative_to(docs.parent)):
        return None
    if path.is_relative_to(docs):
        return path.relative_to(docs)
    return COPIES / path.relative_to(docs.parent)
