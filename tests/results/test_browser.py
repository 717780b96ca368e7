"""The report's page in Chromium, sent without its folder."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import svmbench

api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
NAME = "<b>&_%=1+1 with a name that is too long for a phone"
CURVES = "#convergence_seconds .panel"
COLOURS = """() => [...document.querySelectorAll(
  "body :is(p, td, th, a, label, button, select), svg text, svg path[fill=none]"
)].filter((node) => node.checkVisibility()).map((node) => {
  const style = getComputedStyle(node);
  if (!(node instanceof SVGElement)) return ["text", style.color];
  if (node.tagName === "text") return ["text", style.fill];
  return [node.getAttribute("stroke"), style.stroke];
})"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("browser"), np.random.default_rng(0)
    files = [folder / f"{NAME}.csv", folder / "plain.csv"]
    for file in files:
        X = random.normal(size=(30, 3))
        pd.DataFrame(X, columns=list("abc")).assign(label=X[:, 0] > X[:, 1]).to_csv(
            file, index=False
        )
    keys = {"kernel": ["linear", "rbf"], "C": [0.5, 2, 16], "max_iter": 300, "trace": True}
    solvers = ["smo", "subgradient", "libsvm"]
    svmbench.run(data=list(map(str, files)), solver=solvers, output=folder / "study", **keys)
    shutil.copy(svmbench.write_report(folder / "study"), folder / "sent.html")
    return folder / "study"


@pytest.fixture(scope="module")
def browser():
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, study):
    """Opens the page, which must raise no error and make no request."""
    faults, pages, home = [], [], (study.parent / "sent.html").as_uri()

    def visit(query="", width=1200, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        local = (home, "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
        page.goto(home + query)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("body[data-ready]")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def rows(page, table):
    texts = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"#{table} tr", texts)


def reaches(page, ending):
    api.expect(page).to_have_url(re.compile(re.escape(ending) + "$"))


def saved(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).first.click()
    return download.value.path()


def test_filters_narrow_tables_and_figures_together_and_live_in_the_address(visit):
    page = visit()
    page.select_option("[name=kernel]", "rbf")
    page.select_option("[name=C]", "2")
    page.check("[name=solver][value=smo]")
    reaches(page, "?kernel=rbf&C=2&solver=smo")
    for each in (page, visit("?" + page.url.partition("?")[2])):
        header, *body = rows(each, "gap")
        assert header == ["data", "kernel", "C", "smo"]
        assert [cells[:3] for cells in body] == [[f"{n}.csv", "rbf", "2"] for n in (NAME, "plain")]
        panels = each.locator(f"{CURVES} svg").all_text_contents()
        assert len(panels) == 2
        assert all("gamma=" in text and "smo" in text and "libsvm" not in text for text in panels)
        assert each.locator("#runtime_C .panel").count() == 2
    page.click("[type=reset]")
    api.expect(page.locator("#gap tbody tr")).to_have_count(12)
    reaches(page, "sent.html")


def test_rankings_and_means_are_worked_out_again_for_what_is_in_view(visit, study):
    page, results = visit("?kernel=linear&solver=smo&solver=libsvm"), svmbench.load(study)
    whole = svmbench.shifted_geometric_means(results).attrs
    results = results[(results.kernel == "linear") & (results.solver != "subgradient")]
    means = svmbench.shifted_geometric_means(results, whole["shift"], whole["penalty"])
    body = rows(page, "geometric_means")[1:]
    assert [cells[:2] for cells in body] == [[s, f"{n} of 6"] for s, n in means.solved.items()]
    ratios = [float(cells[4].partition("x")[0]) for cells in body]
    assert ratios == pytest.approx(list(means.ratio), rel=0.01)
    expected = np.exp(np.log(svmbench.time_ratios(results)["libsvm"]).mean())
    footer = rows(page, "time_ratios")[-1][-1]
    assert float(footer.partition("x")[0]) == pytest.approx(expected, rel=0.01)
    drawn = pd.read_csv(saved(page, "profile.csv")).groupby("series").head(-1)
    steps = svmbench.performance_profile(results)
    assert drawn[["ratio", "share"]].to_numpy() == pytest.approx(
        steps[["ratio", "share"]].to_numpy()
    )


def test_the_keyboard_reaches_filters_sorting_and_every_panel(visit):
    page = visit()
    page.locator("nav a").last.focus()
    for key in ["Tab", "Tab", "ArrowDown", "Tab", "Tab", "Space"]:
        page.keyboard.press(key)
    reaches(page, "?kernel=linear&solver=smo")
    page.locator("#gap th button", has_text=re.compile("^C$")).focus()
    for order in ("0.5 0.5 2 2 16 16", "16 16 2 2 0.5 0.5"):
        page.keyboard.press("Enter")
        assert " ".join(cells[2] for cells in rows(page, "gap")[1:]) == order
    page = visit()
    assert page.locator(CURVES).count() < 12
    page.locator("#convergence_seconds").get_by_text("Show more").press("Enter")
    api.expect(page.locator(CURVES)).to_have_count(12)


def test_any_measure_is_shown_against_any_cost(visit):
    page = visit("?show=gap")
    page.select_option("[name=against]", "iterations")
    api.expect(page.locator("#Convergence figure:visible")).to_have_id("gap_iterations")
    reaches(page, "?show=gap&against=iterations")


def test_saved_tables_are_the_folders_or_what_is_in_view(visit, study):
    page = visit()
    for name in ("seconds.tex", "gap.md", "time_ratios.tex", "geometric_means.tex"):
        assert saved(page, name).read_text("utf-8") == (study / "tables" / name).read_text("utf-8")
    narrowed = saved(visit("?kernel=rbf&solver=smo"), "gap.tex").read_text("utf-8")
    assert (narrowed.count("& rbf &"), "& linear &" in narrowed, "libsvm" in narrowed) == (6, 0, 0)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_a_panel_is_saved_as_a_pdf_one_column_wide(visit):
    file = saved(visit("?kernel=rbf&C=2"), re.compile(r"convergence_seconds_data=plain.*\.pdf"))
    done = subprocess.run(["pdftotext", "-bbox", file, "-"], capture_output=True, text=True)
    assert not done.stderr
    assert float(re.search(r'page width="([\d.]+)"', done.stdout)[1]) == 240
    words = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', done.stdout)
    assert {"kernel=rbf", "subgradient", "seconds"} <= {word[-1] for word in words}
    assert all(0 <= float(left) < float(right) <= 240 for left, _, right, _, _ in words)
    assert min(float(low) - float(top) for _, top, _, low, word in words if word == "seconds") > 7


def test_on_a_phone_only_tables_scroll_and_their_keys_stay(visit):
    page = visit(width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = "all => all.map(text => text.getAttribute('font-size') * text.getScreenCTM().a)"
    assert min(page.eval_on_selector_all("svg text:not([transform*=rotate])", sizes)) > 11
    key, last = (
        page.locator(f"#objective tbody td:{end}-child").first for end in ("first", "last")
    )
    before = key.bounding_box(), last.bounding_box()
    page.eval_on_selector("#objective", "table => table.parentNode.scrollBy(1000, 0)")
    assert key.bounding_box() == before[0] and last.bounding_box()["x"] < before[1]["x"]
    assert key.inner_text() == f"{NAME}.csv, linear, 0.5"
    assert last.bounding_box()["x"] >= before[0]["x"] + before[0]["width"]


def test_no_row_is_out_of_sight_until_more_are_asked_for(visit):
    page = visit(width=390)
    page.get_by_text("Runs", exact=True).click()
    more = page.locator("details:has(#runs)").get_by_text("Show more")
    api.expect(more).to_be_visible()
    hiding = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight).length"
    assert page.eval_on_selector_all(".scroll", hiding) == 0
    more.click()
    api.expect(page.locator("#runs tbody tr")).to_have_count(36)


def test_the_dark_theme_has_enough_contrast(visit):
    def luminance(colour):
        rgb = np.array(re.findall(r"\d+", colour)[:3], float) / 255
        return ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]

    page = visit(color_scheme="dark")
    ground = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert ground < 0.02
    colours = {(kind, colour) for kind, colour in page.evaluate(COLOURS) if kind != "#e6e6e6"}
    assert ("#000000", "rgb(0, 0, 0)") not in colours and "#000000" in dict(colours)
    for kind, colour in colours:
        assert (luminance(colour) + 0.05) / (ground + 0.05) > (4.5 if kind == "text" else 3)


def test_without_javascript_the_tables_and_figures_are_still_there(visit):
    page = visit(java_script_enabled=False)
    assert page.locator("#gap tbody tr").count() == 12
    assert page.locator("#convergence_seconds img").bounding_box()["height"] > 100
