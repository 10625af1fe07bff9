"""The `/diagnostics` message."""

from collections.abc import Mapping

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields

OK, WARN, ERROR = 0, 1, 2


def diagnostics_fields(header: Header, name: str, level: int, summary: str, values: Mapping[str, object]) -> Fields:
    pairs = [{"key": key, "value": f"{v:.1f}" if isinstance(v, float) else str(v)} for key, v in values.items()]
    status = {"level": level, "name": name, "message": summary, "hardware_id": header.frame_id, "values": pairs}
    return {"header": header, "status": [status]}
