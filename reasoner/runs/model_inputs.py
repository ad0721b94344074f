"""Records in metrics.json what a model reads beside the graph's structure, since such metrics are not comparable."""

from collections.abc import Mapping
from typing import Any

STRUCTURE_ONLY = "structure"
_TEXT_SOURCE, _NUMERIC_SOURCE = "text", "numeric"


def detect_inputs(scorer: Any) -> dict[str, Any]:
    """Return the `inputs` of metrics.json, from the scorer's feature sources if it has any."""
    source_names = {selected.source.name for selected in getattr(scorer, "sources", ())}
    uses_text = _TEXT_SOURCE in source_names
    encoder = scorer.config.text.encoder if uses_text else None
    return {"text": uses_text, "text_encoder": encoder, "numbers": _NUMERIC_SOURCE in source_names}


def describe_inputs(metrics: Mapping[str, Any]) -> str:
    """Return a label such as "structure + text (ENCODER) + numbers". A format-1 run has no `inputs`."""
    inputs, parts = metrics.get("inputs", {}), [STRUCTURE_ONLY]
    if inputs.get("text"):
        parts.append(f"text ({inputs['text_encoder']})" if inputs["text_encoder"] else "text")
    if inputs.get("numbers"):
        parts.append("numbers")
    return " + ".join(parts)
