"""The section on what costs most: `top`."""

from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.parts import Finding, Panel, Section, amount, run_page_script
from arrowprof.viewers.queries import Row, records


def symbol_section(connection: Connection, is_of_head: bool) -> Section:
    run_page_script(connection, "symbols")
    metrics = records(connection, "FROM _page_symbols")
    # Sampled code and kernels each have a main cost: that of their first metric.
    leading: dict[bool, Row] = {}
    for metric in metrics:
        metric["extent"] = counted(metric["runs"], "run") + (" of the head" if is_of_head else "")
        leading.setdefault(metric["has_stacks"], metric)
    findings = list(map(_main_cost, leading.values()))
    return Section("Top symbols", "Metric", list(map(_panel, metrics)), findings)


def _panel(metric: Row) -> Panel:
    notes = [f"{amount(metric['total'], metric['unit'])} in all, over {metric['extent']}."]
    if hidden := metric["symbols"] - len(metric["top"]):
        rest = counted(hidden, "smaller symbol")
        notes.append(f"Not shown: {rest}, with {metric['hidden_percent'] or 0:.1f}% of it.")
    title = f"{metric['own_metric']} ({metric['unit']})"
    return Panel("symbols", title, metric, notes, metric["cut_short"])


def _main_cost(metric: Row) -> Finding:
    first = metric["top"][0]
    text = (
        f"takes {first['percent']:.1f}% of {metric['metric']}: "
        f"{amount(first['value'], metric['unit'])} over {metric['extent']}."
    )
    return Finding("Main cost", first["name"], text)
