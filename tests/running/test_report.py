import csv
import re
from base64 import b64decode
from xml.etree import ElementTree

from dialgym.experiments.reports.plots import forest
from dialgym.experiments.reports.report import Exchange, Report, Transcript
from dialgym.experiments.statistics import Estimate

HOSTILE = r'=cmd()<script>"$\frac$'


def test_users_text_stays_text_in_the_page_the_csv_and_the_figure(tmp_path):
    estimate = Estimate(-0.5, -0.75, 0.25)
    report, label = Report(HOSTILE), f"{HOSTILE} 你好\x01"
    report.verdict(HOSTILE)
    report.next_step(HOSTILE, HOSTILE)
    report.heading(HOSTILE)
    report.text(HOSTILE)
    report.table("scores", [{"name": HOSTILE, "score": estimate}], HOSTILE, title=HOSTILE)
    report.transcript(Transcript([Exchange(HOSTILE, HOSTILE, HOSTILE)]), HOSTILE, title=HOSTILE)
    report.figure(
        "dots", lambda figure: forest(figure.subplots(), {label: estimate}), HOSTILE, title=HOSTILE
    )
    report.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert page.count("&lt;script&gt;&#34;") == 18
    assert re.findall(r'(?:src|srcset|href)="(\w+):', page) == ["data", "data"]
    for picture in re.findall(r'base64,([^"]+)', page):
        assert f"{HOSTILE} 你好" in ElementTree.fromstring(b64decode(picture)).itertext()
    with (tmp_path / "scores.csv").open() as file:
        assert list(csv.DictReader(file)) == [
            {"name": f"'{HOSTILE}", "score": "-0.5", "score_low": "-0.75", "score_high": "0.25"}
        ]
    assert (tmp_path / "dots.png").read_bytes().startswith(b"\x89PNG")


def test_the_terminal_gets_aligned_tables_and_draws_nothing():
    report = Report("Title")
    rows = [{"agent": "a", "n": 2300, "success": 0.5}, {"agent": "longer", "n": 7, "success": None}]
    report.table("rows", rows, "Caption.", {"success": ".0%"}, title="Name", headings={"n": "runs"})
    report.table("", rows, "Folded away.", title="Settings", folded=True)
    report.text("On the page alone.", printed=False)
    report.figure("never", lambda figure: 1 / 0, "", title="")
    assert str(report).splitlines() == [
        "Name",
        "Caption.",
        "agent    runs  success",
        "a       2,300      50%",
        "longer      7        –",
    ]


def test_latex_keeps_names_as_text_and_figures_suit_a_paper(tmp_path):
    name = r"[a_b] 5% #1 & {x}^~ \input $ <|> *"
    report = Report("Title")
    rows = [{"my_name": name, "gap": Estimate(-0.5, -0.75, 0.25)}, {"my_name": name, "gap": None}]
    report.table("scores", rows, "", controls=[{"my_name": "café", "gap": 1.0}], title="")
    report.figure(
        "dots", lambda figure: forest(figure.subplots(), {name: rows[0]["gap"]}), "", title=""
    )
    report.write(tmp_path, for_papers=True)
    escaped = (
        r"{[}a\_b] 5\% \#1 \& \{x\}\textasciicircum{}\textasciitilde{} \textbackslash{}input \$ "
        r"$<$$|$$>$ {*}"
    )
    assert (tmp_path / "scores.tex").read_text().splitlines()[1:] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"my\_name & gap \\",
        r"\midrule",
        escaped + r" & $-$0.500 {[}$-$0.750, 0.250] \\",
        escaped + r" & -- \\",
        r"\midrule",
        r"café & 1.000 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert ElementTree.parse(tmp_path / "dots.svg").getroot().tag.endswith("svg")
    pdf = (tmp_path / "dots.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf
