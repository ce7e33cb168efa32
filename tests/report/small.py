"""A small data set with awkward names, taken as far as its report and tables."""

from html.parser import HTMLParser

from hert.compute import Compute
from hert.evaluation.fitting import fit_family
from hert.evaluation.results import SplitFiles, evaluate
from hert.evaluation.settings import BenchmarkSettings
from hert.report.page import write_report
from hert.report.tables import write_tables
from hert.storage.features import write_features
from tests.evaluation.small import small_table, tiny

ODD_NAMES = ("<b>&_%", "=1+1", '"><i>|*x*$^~\\', "[a](b) `#{--}` __c__")
TABLE = small_table(("a", "b", "c", "d", *ODD_NAMES))
MISSING = "Two classes are missing."
METHODS = ["hert", "mmsae", "hert_gcn", "cosine", "coarse_first", "hert_untrained"]
BENCHMARK = BenchmarkSettings(methods=("hert_gcn", "mmsae", "hert"), seeds=2)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def build(folder, table, benchmark, shapes):
    write_features(folder / "features.h5", table)
    files = [folder / f"{family}.h5" for family in benchmark.families()]
    for methods, out in zip(benchmark.families().values(), files, strict=True):
        fit_family(
            folder / "features.h5", methods, tiny(), benchmark, Compute.choose("cpu"), out, folder / "kept"
        )
    runs = {"paper": [SplitFiles(folder / "features.h5", files)]}
    evaluate(runs, folder)
    odd, scores = ODD_NAMES[0], folder / "scores.h5"
    write_report(
        odd, "so-mn40", runs, shapes, odd, [MISSING], {"<i>.stl": odd}, {odd: 1}, folder / "report.html"
    )
    write_tables(
        {"one": scores, "=two": scores}, folder, {"one": "so-mn40", "=two": None}, {"one": [MISSING]}
    )
    return folder
