import shutil

import pytest
from helpers import run_whytac, write_files
from playwright.sync_api import expect, sync_playwright

HTML_INJECTION = "<img src=x onerror=document.title=1>"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page()
        browser.close()


def open_rule_book(page, directory, *arguments):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    path = write_files(
        directory,
        {"book.html": run_whytac("rules", "--format", "html", *arguments).stdout.encode()},
    )
    page.goto(path.as_uri())
    assert requested_urls == [path.as_uri()]


def test_rule_book_is_searchable(page, tmp_path):
    open_rule_book(page, tmp_path)
    page.fill("#search", "induction recurses")
    rule = page.locator("article:not([hidden])").first
    # A section has no text until the browser has rendered it.
    expect(rule).to_contain_text("a function recurses on x", use_inner_text=True)
    rule.locator("summary").click()
    assert "recurses_on(S, _)" in rule.inner_text()
    open_rule_book(page, tmp_path, "--all")
    page.fill("#search", "assumption same hypothesis")
    rule = page.locator("article:not([hidden])").first
    expect(rule).to_contain_text("the goal is the same as some hypothesis", use_inner_text=True)
    assert rule.locator("svg rect").count() >= 2
    rule.locator("summary").click()
    assert "eq_goal_hyp_term" in rule.inner_text() and ".v:" in rule.inner_text()
    page.fill("#search", "no such words at all xyzzy")
    assert page.locator("#none").is_visible()


def test_user_text_is_escaped(page, tmp_path, project):
    rules = write_files(
        tmp_path,
        {"mine.pl": f"tac(A, \"{HTML_INJECTION}\") :- goal_node('{HTML_INJECTION}', A, B)."},
    )
    open_rule_book(page, tmp_path, "--try", rules, "--corpus", project)
    assert page.locator("h2").inner_text() == HTML_INJECTION
    assert page.locator("img").count() == 0 and page.title() == "whytac rule book"
