"""The files beside the code: generated ones are fresh, and every Cleaner that we show is valid."""

import re

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.documents import parse_documents, read_documents
from cleaner.validation import check_against, load_cleaner, warnings
from tests.support.build import NOW
from tools.generate import ROOT, files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))


def test_generated_files_are_fresh():
    stale = [name for name, text in files().items() if not (ROOT / name).exists() or (ROOT / name).read_text() != text]
    assert stale == [], "run make generate"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_is_a_scan_that_a_cluster_takes(plane, path):
    (document,) = read_documents(path)
    cleaner = load_cleaner(plane.cluster.create(CLEANER, document.value, dry_run=True))
    check_against(cleaner, plane.cluster)
    assert (cleaner.spec.action, list(warnings(cleaner, NOW))) == ("Scan", [])


def test_every_cleaner_in_the_docs_is_valid(plane):
    blocks = [(page, block) for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    documents = [document for page, block in blocks for document in parse_documents(block, page.name)]
    cleaners = [doc.value for doc in documents if isinstance(doc.value, dict) and doc.value.get("kind") == "Cleaner"]
    assert len(cleaners) > 5
    for written in cleaners:
        check_against(load_cleaner(plane.cluster.create(CLEANER, written, dry_run=True)), plane.cluster)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S))
    assert [link for link in links if not (page.parent / link).exists()] == []
