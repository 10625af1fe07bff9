"""The manual and the shipped parameter files say what the code does."""

import re
import runpy
from pathlib import Path

from pursuit_nodes.control.flight.settings import VehicleSettings
from pursuit_nodes.interfaces import MOTION_TOPICS
from pursuit_nodes.messages.depth import ENERGY_OUTPUTS, DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.flight import flight_outputs
from pursuit_nodes.messages.gaze import GazeOutputSettings, gaze_outputs
from pursuit_nodes.parameters import NODE_SETTINGS, fields_of, read_parameter_file, settings_from

ROOT = Path(__file__).resolve().parent.parent


def test_generated_files_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "tools" / "write_reference.py"))["reference"]().items():
        assert path.read_text("utf-8") == text, f"{path.name} is out of date: run `make reference`"


def test_the_parameter_files_hold_every_default():
    values = {}
    for name in ("pursuit", "head", "vehicle"):
        values |= read_parameter_file(ROOT / "config" / f"{name}.yaml")["/**"]
    assert values.keys() == fields_of().keys()
    for kinds in NODE_SETTINGS.values():
        assert [settings_from(kind, values) for kind in kinds] == [kind() for kind in kinds]


def test_the_manual_names_every_node_and_topic():
    page = (ROOT / "docs" / "nodes.md").read_text("utf-8")
    outputs = [*gaze_outputs(GazeOutputSettings()), *ENERGY_OUTPUTS, *depth_outputs(DepthOutputSettings())]
    outputs += flight_outputs(VehicleSettings())
    for topic in (*MOTION_TOPICS, *(output.topic for output in outputs)):
        assert f"`{topic}`" in page
    for node in NODE_SETTINGS:
        assert f"<!-- parameters of {node} -->" in page


def test_every_link_in_the_manual_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
