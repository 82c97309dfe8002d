"""The real command, in real Chromium, against the real control plane."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cleaner.api import names
from cleaner.web.settings import TOKEN_VARIABLE

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CLEANER_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("there is no Chromium; install it, or name it in CLEANER_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Whatever the Content-Security-Policy blocks, or fails to load, fails the test."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield page
    assert [error for error in errors if "401" not in error] == []


def press(page, role, name):
    """Reaches a control with the Tab key alone."""
    control = page.get_by_role(role, name=name, exact=True)
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            with page.expect_navigation():
                return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    return pytest.fail(f"the Tab key does not reach {name}")


def test_sign_in_search_keep_approve_undo_and_sign_out_by_keyboard(world, page, start_dashboard, monkeypatch):
    wanted, unwanted = world.config_map("wanted"), world.config_map("unwanted")
    world.cleaner(action="Scan")
    world.run()
    monkeypatch.setenv(TOKEN_VARIABLE, "correct horse")
    page.goto(start_dashboard("--allow-changes"))
    page.get_by_label("Token").fill("correct horse")
    press(page, "button", "Sign in")
    press(page, "link", world.name)
    page.get_by_role("searchbox").fill("/wanted")
    press(page, "button", "Filter")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    press(page, "link", f"Keep ConfigMap {world.name}/wanted")
    press(page, "button", "Keep")
    expect(page.get_by_role("status")).to_contain_text(f"{names.KEEP}=true")
    page.get_by_role("heading").get_by_role("link", name=world.name).click()
    press(page, "link", "Approve")
    press(page, "button", "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    world.run()
    assert (world.exists(wanted), world.exists(unwanted)) == (True, False)
    page.reload()
    press(page, "link", f"Change the keep of ConfigMap {world.name}/wanted")
    press(page, "link", "Undo keep")
    press(page, "button", "Undo keep")
    assert "annotations" not in world.get(wanted)["metadata"]
    press(page, "button", "Sign out")
    expect(page.get_by_role("status")).to_contain_text("signed out")
    page.go_back()
    expect(page.get_by_label("Token")).to_be_visible()


def test_pages_fit_a_phone_in_light_and_dark(world, page, start_dashboard):
    long = "x" * 200
    marked = world.config_map(long)
    world.config_map("due")
    world.cleaner(schedule="@daily", resourceDeleteConditions={"occurrences": 3, "reviewedAt": "2100-01-01"})
    world.cleaner(name=long, action="Scan")
    world.run(), world.run(long)
    address, backgrounds = start_dashboard("--allow-changes"), set()
    obj = f"?kind=ConfigMap&namespace={world.name}&name={long}"
    world.annotate(marked, {names.KEEP_UNTIL: "2100-01-01"})
    report = f"cleaners/{world.name}"
    for path in ("", "objects", report, f"{report}/approve", f"explain{obj}", f"keep{obj}", f"unkeep{obj}"):
        assert page.goto(address + path).ok
        for width in (1100, 360):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    page.goto(address)
    page.get_by_role("link", name=re.compile(r"^\w{3} \d+ \w{3} 1$")).click()
    expect(page.get_by_role("rowheader")).to_have_text(re.compile("due"))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_backup_pages_with_their_commands_fit_a_phone_and_a_desktop(world, page, start_dashboard):
    world.config_map("x" * 200)
    world.cleaner(rollback={"storage": "Report"})
    world.run()
    runs = f"{start_dashboard()}cleaners/{world.name}/backups"
    for width in (360, 1100):
        page.set_viewport_size({"width": width, "height": 740})
        page.goto(runs)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("link", name="1 object").click()
        expect(page.get_by_role("cell", name="configmap/x")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
