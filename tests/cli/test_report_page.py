"""The report's page in headless Chromium. No test may leave a console message or a request."""

import re
from datetime import datetime

import pytest
from harness import CORPUS, ask, native
from page import in_view, long_log, needs_chromium, picture, span
from test_hostile_text import HOSTILE_LOG, TEXTS

pytestmark = needs_chromium
THREE_BUGS = CORPUS / "manager/three-bugs/logs"


def test_clicking_a_finding_goes_to_its_moment_evidence_and_decision(show):
    page = show(THREE_BUGS)
    finding = [f for f in ask("check", THREE_BUGS)["findings"] if f["check"] == "wrong-victim"][-1]
    moment = datetime.fromisoformat(finding["start"][:-1])
    page.click("#zoom-in")
    page.click("#zoom-in")
    assert not in_view(page)[0] <= moment <= in_view(page)[1]
    page.click("#findings details:last-child summary")
    page.click(f'.finding[data-id="{finding["id"]}"]')
    assert in_view(page)[0] <= moment <= in_view(page)[1]
    assert page.of("#detail", "getBoundingClientRect().top") < 800
    detail = page.text("#detail")
    assert f"#{finding['id']} wrong-victim" in detail and "Defect unranked-preemption" in detail
    for line in finding["evidence"]:
        assert f"manager.log:{line['line']}" in detail and line["text"] in detail
    assert f" {finding['gpu']}\t" in page.text("#detail tr.chosen")
    assert "expected" in page.text("#detail tbody")


def test_zooming_and_panning_with_the_pointer(show):
    page = show(THREE_BUGS)
    page.click("#zoom-all")
    whole, drawn = span(page), picture(page)
    assert whole > 4.9 * 3600
    page.click("#zoom-in")
    assert span(page) == pytest.approx(whole / 2, abs=2) and picture(page) != drawn
    box = page.box("canvas")
    x, y = box["x"] + 300, box["y"] + 100
    page.mouse("mouseWheel", x, y, deltaX=0, deltaY=-60, modifiers=2)
    zoomed, (before, _) = span(page), in_view(page)
    assert zoomed < whole * 0.4
    page.mouse("mousePressed", x, y, button="left", clickCount=1)
    page.mouse("mouseMoved", x - 80, y, button="left")
    page.mouse("mouseReleased", x - 80, y, button="left", clickCount=1)
    assert in_view(page)[0] > before and span(page) == pytest.approx(zoomed, abs=2)


def test_searching_counts_the_holds_and_goes_to_each(show):
    page = show(THREE_BUGS)
    holds = ask("timeline", "--job", "job-86", THREE_BUGS)["holds"]
    drawn = picture(page)
    page.press("/", *"job-86")
    assert page.text("#matches").startswith(f"{len(holds)} holds") and picture(page) != drawn
    page.press("Enter")
    assert page.text("#matches") == f"1 of {len(holds)} holds"
    assert page.text("#tooltip").startswith("job-86 · run 1")
    assert in_view(page)[0] <= datetime.fromisoformat(holds[0]["start"][:-1]) <= in_view(page)[1]
    page.press(*"zzz")
    assert page.text("#matches") == "0 holds"


def test_the_keyboard_alone_will_do(show):
    page = show(THREE_BUGS)
    first = page.text("#detail h2")
    page.press("n")
    assert page.text("#detail h2") != first
    page.press("p")
    assert page.text("#detail h2") == first
    page.of("#zoom-all", "focus()")
    page.press("Tab")
    assert page.value("document.activeElement.id") == "chart"
    wide = span(page)
    page.press("+")
    start, _ = in_view(page)
    assert span(page) == pytest.approx(wide / 2, abs=2)
    page.press("ArrowRight")
    assert in_view(page)[0] > start


def test_overlapping_holds_stack_and_tell_who_they_are(show):
    scene = "0 assign job=old gpu=n1/0\n9 assign job=new gpu=n1/0\n98 end job=new\n99 end job=old"
    page = show("-", "--no-replay", stdin=native(scene))
    box, told = page.box("canvas"), []
    for y in range(60, 105, 6):
        page.mouse("mouseMoved", box["x"] + box["width"] / 2, box["y"] + y)
        told += [] if page.of("#tooltip", "hidden") else [page.text("#tooltip").split(" ·")[0]]
    assert list(dict.fromkeys(told)) == ["job old", "job new"]


def test_a_lane_is_tall_only_while_its_pile_is_in_sight(show):
    pile = "".join(
        f"{step} job={job} gpu=g\n" for step in ("10 assign", "20 end") for job in "abcd"
    )
    page = show("-", stdin=native(f"{pile}900 assign job=late gpu=g\n999 end job=late"))
    tall = page.box("#extent")["height"]
    page.press("/", *"late", "Enter")
    assert page.box("#extent")["height"] == tall - 3 * 16


def test_record_and_replay_are_side_by_side_in_light_and_dark(show):
    page = show(THREE_BUGS, scheme="dark")
    assert page.text('#sides [aria-pressed="true"]') == "Side by side"
    assert "double-allocation\t26\t0" in page.text("#replay")
    assert "ledger-mismatch\tnot checked" in page.text("#coverage")
    pictures, paper = {picture(page)}, "getComputedStyle(document.body).backgroundColor"
    dark = page.value(paper)
    for control in ('#sides [value="replayed"]', '#sides [value="recorded"]', "#theme"):
        page.click(control)
        pictures.add(picture(page))
    assert len(pictures) == 4
    brightness = [int(re.search(r"\d+", colour)[0]) for colour in (dark, page.value(paper))]
    assert brightness[0] < 50 and brightness[1] > 200


def test_usage_is_plotted(show):
    page = show(CORPUS / "torque/qstat-poll/logs")
    assert page.of("#usage svg", "querySelectorAll('path, polyline').length") > 0
    first = page.of("#usage svg", "outerHTML")
    page.of("#usage select", "selectedIndex = 1")
    page.of("#usage select", "dispatchEvent(new Event('change'))")
    assert page.of("#usage svg", "outerHTML") != first


def test_a_thinned_page_says_so(show):
    page = show("-", "--no-replay", stdin=native(long_log(26_000)))
    assert "25,000 of 26,001 recorded holds" in page.text("#thinned")
    assert "intruder" in page.text("#detail")


def test_a_page_that_lacks_findings_says_so(show):
    scene = "".join(f"{job} assign job={job} gpu=g{job // 2}\n" for job in range(500))
    page = show("-", "--no-replay", stdin=native(scene + "600 end job=0"))
    assert page.text("#thinned") == "Only 200 of 250 findings are listed and drawn."


@pytest.mark.parametrize("scene", ["0 gpu gpu=g0", "0 submit job=1", "0 assign job=1 nodes=n1:2"])
def test_next_to_nothing_still_makes_a_page(show, scene):
    page = show("-", stdin=native(scene))
    page.press("n", "/", "1", "Enter")
    page.click("#zoom-in")
    assert page.of("#findings", "hidden") and "double-allocation" in page.text("#coverage")


def test_hostile_text_stays_text(show):
    page = show("-", "--title", TEXTS[0], stdin=HOSTILE_LOG)
    for _ in range(len(TEXTS)):
        page.press("n")
        assert page.value("document.querySelectorAll('img, a, iframe, script').length") == 2
    assert page.value("window.hacked") is None
    assert TEXTS[0] in page.text("h1") and TEXTS[0] in page.of("#usage svg", "textContent")
    for text in TEXTS[:4]:
        assert text in page.of("#findings", "textContent")


def test_a_request_would_be_noticed(browser, tmp_path):
    (tmp_path / "page.html").write_text('<img src="absent.png"><script>missing()</script>')
    browser.open(tmp_path / "page.html")
    complaints = str(browser.complaints())
    assert (tmp_path / "absent.png").as_uri() in complaints and "ReferenceError" in complaints
