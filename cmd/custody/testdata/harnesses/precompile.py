"""Compiles the modules that the harnesses import, so that a read-only copy with other file times can use them."""

import importlib
import sys
from pathlib import Path

UNCHECKED_HASH = (1).to_bytes(4, "little")  # the flags of a .pyc, as in PEP 552

for name in (
    "inspect_ai._cli.main",
    "inspect_ai.agent._acp.server",
    "inspect_ai.model._providers.openai_compatible",
    "openai.resources.chat",
    "lm_eval.evaluator",
    "lm_eval.models.openai_completions",
    "lm_eval.api.task",
    "pytablewriter",
):
    importlib.import_module(name)

for compiled in Path(sys.argv[1]).rglob("*.pyc"):
    with compiled.open("r+b") as file:
        file.seek(4)
        file.write(UNCHECKED_HASH)
