"""svmclass's estimate of peak memory beside the measured peak, on each path through the code."""

from benchmarks.scale import print_runs

TEN, RBF, ADJUSTED = {"cv": "10"}, {"kernel": "rbf"}, {"confound": "age", "adjust": True}
RUNS = [
    (34, "rethreshold", "images", {"permutations": 4999}),
    (80, "rethreshold", "images", RBF | ADJUSTED),
    (200, "rethreshold", "images", {"permutations": 99}),
    (200, "regress", "images", {"permutations": 999}),
    (400, "rethreshold", "table", {}),
    (400, "rethreshold", "table", RBF),
    (400, "ensemble", "table", {}),
    (400, "ensemble", "images", {}),
    (400, "regress", "table", RBF),
    (700, "rethreshold", "images", {}),
    (700, "rethreshold", "images", ADJUSTED),
    (700, "rethreshold", "images", RBF),
    (700, "rethreshold", "images", {"classes": ["well", "frail", "ill"]}),
    (700, "rethreshold", "images", TEN | {"columns": "x*", "combine": "tuned"}),
    (700, "rethreshold", "images", TEN | {"harmonise": "site"}),
    (2000, "rethreshold", "table", TEN | RBF),
    (2000, "rethreshold", "images", TEN | ADJUSTED),
    (2000, "regress", "table", {}),
    (2000, "regress", "images", {}),
]


def main():
    """Run the benchmark and print its results in Markdown."""
    print_runs(RUNS)
