"""The words and the table of clusters that every tested map has."""

from collections.abc import Sequence

from svmclass.analyses.differences.findings import Cluster
from svmclass.report.blocks import Jump, ReportTable
from svmclass.report.wording import NOT_DEFINED, format_p
from svmclass.targets.result import Result
from svmclass.words import counted, joined

_BLANK = " "  # a cell that is empty on purpose
_UNITS = {"mm2": "mm\N{SUPERSCRIPT TWO}", "mm3": "mm\N{SUPERSCRIPT THREE}"}


def given_in_words(given: Sequence[str]) -> str:
    """Return what a map allows for, as in ", given age and site", or "" for nothing."""
    return f", given {joined(given)}" if given else ""


def table_of_clusters(
    result: Result,
    rows: Sequence[Cluster],
    caption: str,
    note: str,
    map_name: str,
    statistic: str,
    spec: str,
) -> ReportTable:
    """Return a table of clusters, without any column that would be empty in every row.

    ``map_name`` is that of the map's files, ``statistic`` says what it shows, and ``spec`` is the
    format of its values.
    """
    has_several_sources = len(result.analysis.features) > 1
    all_columns = {
        "Pair": [row.pair or "" for row in rows],
        "Source": [row.source if has_several_sources else "" for row in rows],
        "Region": [f"{row.hemi} {row.region or ''}".strip() for row in rows],
        "Peak": [_peak_location(row) for row in rows],
        "Cluster": [str(row.cluster or "") for row in rows],
        "Size": [_BLANK if _is_subpeak(row) else _cluster_size(row) for row in rows],
        f"{statistic} at the peak": [format(row.peak, spec) for row in rows],
        "Corrected p": [_BLANK if _is_subpeak(row) else format_p(row.p_fwe) for row in rows],
        "The peak's own": [format_p(row.peak_p_fwe) if row.cluster else "" for row in rows],
    }
    columns = {
        heading: [cell or NOT_DEFINED for cell in cells]
        for heading, cells in all_columns.items()
        if any(cells)
    }
    return ReportTable(
        caption,
        list(columns),
        list(zip(*columns.values(), strict=True)),
        note,
        text_columns=len(columns.keys() & {"Pair", "Source", "Region", "Peak"}),
        jumps=[_jump_to(row, map_name) for row in rows],
    )


def coordinates_in_words(rows: Sequence[Cluster]) -> list[str]:
    """Return a sentence on the space of the rows' coordinates, if they have any."""
    if all(row.x is None for row in rows):
        return []
    spaces = dict.fromkeys(f"{row.space} space" for row in rows if row.space)
    return [f"Coordinates are in mm{f', in {joined(spaces)}' if spaces else ''}."]


def _is_subpeak(row: Cluster) -> bool:
    return row.cluster is not None and row.size is None


def _jump_to(row: Cluster, map_name: str) -> Jump | None:
    """Return where the page's viewer is to go for a row, or None if its peak has no place."""
    if row.x is None or row.y is None or row.z is None:
        return None
    return Jump(map_name, row.pair or "", row.source, row.hemi, row.vertex, (row.x, row.y, row.z))


def _peak_location(cluster: Cluster) -> str:
    """Return whichever a cluster's peak has of a name, a vertex number and coordinates."""
    parts = []
    if cluster.name:
        parts.append(cluster.name)
    if cluster.vertex is not None:
        parts.append(f"vertex {cluster.vertex}")
    if cluster.x is not None:
        parts.append(f"({cluster.x:z.0f}, {cluster.y:z.0f}, {cluster.z:z.0f})")
    return " ".join(parts)


def _cluster_size(cluster: Cluster) -> str:
    """Return a cluster's size with its unit, or "" if it has none."""
    if not cluster.size:
        return ""
    if cluster.unit == "edges":
        return counted(round(cluster.size), "edge")
    return f"{cluster.size:,.0f} {_UNITS.get(cluster.unit or '', cluster.unit)}"
