"""Write config/*.yaml and the parameter tables of docs/nodes.md from the settings classes."""

import json
import math
import re
import textwrap
from dataclasses import Field
from pathlib import Path

from pursuit_nodes.parameters import NODE_SETTINGS, fields_of

ROOT = Path(__file__).resolve().parent.parent
OWN_FILES = {"head": "pan_tilt_commander", "vehicle": "flight_guard"}  # or a copy of pursuit.yaml would undo a preset
INTRODUCTIONS = {
    "pursuit": "Every parameter but the head's and the guard's. Copy it, and launch with params_file:=FILE.",
    "head": "Every parameter of the head, at its default. Copy it or one of heads/, and launch with head:=FILE.",
    "vehicle": "Every parameter of the guard. Copy it or one of vehicles/, and launch with vehicle:=FILE.",
}


def default_of(entry: Field) -> str:
    return json.dumps(entry.default)


def meaning_of(entry: Field) -> str:
    low, high, choices = (entry.metadata[key] for key in ("low", "high", "choices"))
    allowed = ", ".join(choices) or (f"{low:g} to {high:g}" if math.isfinite(high - low) else "")
    return entry.metadata["description"] + (f" ({allowed})" if allowed else "")


def parameter_file(name: str) -> str:
    elsewhere = fields_of(*OWN_FILES.values())
    rest = {key: entry for key, entry in fields_of().items() if key not in elsewhere}
    entries = fields_of(OWN_FILES[name]) if name in OWN_FILES else rest
    lines = [f"# {INTRODUCTIONS[name]}", "/**:", "  ros__parameters:"]
    for key, entry in entries.items():
        lines += textwrap.wrap(meaning_of(entry), 120, initial_indent="    # ", subsequent_indent="    # ")
        lines.append(f"    {key}: {default_of(entry)}")
    return "\n".join(lines) + "\n"


def parameter_table(node: str) -> str:
    """A parameter that several nodes have is explained at the first."""
    earlier = list(NODE_SETTINGS)[: list(NODE_SETTINGS).index(node)]
    explained = {(key, meaning_of(entry)) for other in earlier for key, entry in fields_of(other).items()}
    shared = [key for key, entry in fields_of(node).items() if (key, meaning_of(entry)) in explained]
    rows = [
        f"| `{key}`{' †' * entry.metadata['fixed']} | `{default_of(entry)}` | {meaning_of(entry)} |\n"
        for key, entry in fields_of(node).items()
        if key not in shared
    ]
    table = "| parameter | default | meaning |\n| --- | --- | --- |\n" + "".join(rows) if rows else ""
    above = f"Parameters as above: {', '.join(f'`{key}`' for key in shared)}.\n" if shared else ""
    return "\n".join(filter(None, [table, above]))


def reference() -> dict[Path, str]:
    """Each generated file's path and text."""
    page = ROOT / "docs" / "nodes.md"
    marked = r"(<!-- parameters of (\w+) -->\n).*?(<!-- end -->)"
    text = re.sub(marked, lambda m: m[1] + parameter_table(m[2]) + m[3], page.read_text("utf-8"), flags=re.DOTALL)
    return {page: text, **{ROOT / "config" / f"{name}.yaml": parameter_file(name) for name in INTRODUCTIONS}}


if __name__ == "__main__":
    for path, content in reference().items():
        path.write_text(content, "utf-8")
