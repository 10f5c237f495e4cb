import numpy as np
import pandas as pd
import pytest

from tests.runs import HEMISPHERES, read_overlays
from tests.support import metrics, run


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return out, run("demo", out)


def both(folder, name):
    return read_overlays([folder / f"{hemi}.{name}.mgh" for hemi in HEMISPHERES])


@pytest.mark.slow
def test_the_demo_is_of_the_posters_size_and_says_that_it_is_simulated(demo):
    out, printed = demo
    found = metrics(out)
    assert (found["cohort"]["positives"], found["cohort"]["negatives"]) == (11, 23)
    assert found["analysis"]["features"] == {"thickness": 327_684}
    assert found["analysis"]["permutations"] == 999
    assert "simulated" in printed
    assert "simulated cohort" in (out / "report.html").read_text()
    assert len(pd.read_csv(out / "subjects.tsv", sep="\t")) == 34


def test_the_pattern_finds_the_planted_region(demo):
    out, _ = demo
    planted, pattern = both(out / "simulated", "planted"), both(out / "maps", "pattern")
    thinnest = pattern < np.quantile(pattern, 0.005)
    assert (planted[thinnest] < planted.min() / 4).all()


def test_the_differences_mark_the_planted_region_and_nothing_else(demo):
    out, _ = demo
    planted, t = both(out / "simulated", "planted"), both(out / "maps", "difference")
    significant = both(out / "maps", "difference_p_fwe") <= 0.05
    assert significant.any()
    assert (planted[significant] < planted.min() / 4).all()
    assert (t[significant] < 0).all()
    rows = pd.read_csv(out / "maps" / "clusters.tsv", sep="\t").query("p_fwe <= 0.05")
    inside = np.isin(both(out / "maps", "clusters"), rows.cluster)
    assert inside[planted.argmin()]
    assert (planted[inside] < planted.min() / 20).all()
