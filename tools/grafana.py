"""Generates the Grafana dashboard from a table of panels."""

from typing import NamedTuple

from cleaner.api.objects import Obj

_SOURCE = {"type": "prometheus", "uid": "${source}"}
_CHOSEN = '{cleaner_instance=~"$cleaner"}'
_WIDTH = 24


class Panel(NamedTuple):
    title: str
    query: str
    legend: str = ""
    unit: str = "short"
    bad: str = ""  # "zero" or "any": which values are shown in red.


def _rise(counter: str, by: str, span: str = "$__rate_interval") -> str:
    return f"sum by ({by}) (increase(k8s_cleaner_{counter}_total{_CHOSEN}[{span}]))"


FIGURES = [
    Panel("Leaders", "sum(k8s_cleaner_leader) or vector(0)", bad="zero"),
    Panel("Cleaners not Ready", f"count(k8s_cleaner_ready{_CHOSEN} == 0) or vector(0)", bad="any"),
    Panel("Pending", 'sum(k8s_cleaner_entries{cleaner_instance=~"$cleaner",state="Pending"})'),
    Panel("Deleted in this period", f"round({_rise('deleted_resources', '', '$__range')}) or vector(0)"),
]
GRAPHS = [
    Panel("Entries by state", f"sum by (state) (k8s_cleaner_entries{_CHOSEN})", "{{state}}"),
    Panel("Runs", _rise("runs", "result"), "{{result}}"),
    Panel("Deleted", _rise("deleted_resources", "resource_type"), "{{resource_type}}"),
    Panel("Transformed", _rise("updated_resources", "resource_type"), "{{resource_type}}"),
    Panel("CPU freed", _rise("freed_cpu_cores", "cleaner_instance"), "{{cleaner_instance}}"),
    Panel("Memory freed", _rise("freed_memory_bytes", "cleaner_instance"), "{{cleaner_instance}}", "bytes"),
    Panel("Storage freed", _rise("freed_storage_bytes", "cleaner_instance"), "{{cleaner_instance}}", "bytes"),
    Panel("History in etcd", "max(k8s_cleaner_history_bytes)", "used", "bytes"),
    Panel("Failed and Unknown", _rise("error_resources", "cleaner_instance"), "{{cleaner_instance}}"),
    Panel("Slowest runs", f"topk(10, k8s_cleaner_last_run_duration_seconds{_CHOSEN})", "{{cleaner_instance}}", "s"),
    Panel(
        "Longest without a success",
        f"topk(10, time() - k8s_cleaner_last_success_timestamp_seconds{_CHOSEN})",
        "{{cleaner_instance}}",
        "s",
    ),
    Panel(
        "API requests",
        "sum by (method, code) (rate(k8s_cleaner_api_requests_total[$__rate_interval]))",
        "{{method}} {{code}}",
        "reqps",
    ),
]


def dashboard() -> Obj:
    width = _WIDTH // len(FIGURES)
    panels = [_panel(panel, "stat", index * width, 0, width, 4) for index, panel in enumerate(FIGURES)]
    panels += [_panel(panel, "timeseries", n % 2 * 12, 4 + n // 2 * 8, 12, 8) for n, panel in enumerate(GRAPHS)]
    cleaners = {
        "name": "cleaner",
        "label": "Cleaner",
        "type": "query",
        "datasource": _SOURCE,
        "query": "label_values(k8s_cleaner_ready, cleaner_instance)",
        "refresh": 2,
        "multi": True,
        "includeAll": True,
        "allValue": ".*",
    }
    source = {"name": "source", "label": "Data source", "type": "datasource", "query": "prometheus"}
    return {
        "uid": "cleaner",
        "title": "Cleaner",
        "schemaVersion": 39,
        "time": {"from": "now-24h", "to": "now"},
        "templating": {"list": [source, cleaners]},
        "panels": [{"id": number} | panel for number, panel in enumerate(panels, 1)],
    }


def _panel(panel: Panel, kind: str, x: int, y: int, width: int, height: int) -> Obj:
    low, high = {"zero": ("red", "green"), "any": ("green", "red"), "": ("text", "text")}[panel.bad]
    steps = [{"color": low, "value": None}, {"color": high, "value": 1}]
    return {
        "type": kind,
        "title": panel.title,
        "datasource": _SOURCE,
        "gridPos": {"x": x, "y": y, "w": width, "h": height},
        "fieldConfig": {"defaults": {"unit": panel.unit, "thresholds": {"mode": "absolute", "steps": steps}}},
        "targets": [{"refId": "A", "expr": panel.query, "legendFormat": panel.legend, "instant": kind == "stat"}],
    }
