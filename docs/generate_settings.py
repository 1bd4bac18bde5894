"""Writes settings.md from the schema. Run it with `python -m docs.generate_settings`."""

import json
import typing
from pathlib import Path

from configs.schema import Config, OnlyWith, Structural

PAGE = Path(__file__).with_name("settings.md")
HEAD = """# Settings

Generated from `configs/schema.py` by `python -m docs.generate_settings`. The defaults are those of
the original Minitaur agent. A resumed run cannot change a setting marked †.
"""
SECTIONS = {
    "env": "Task",
    "network": "Network",
    "action_squash": "Acting",
    "collect": "Collecting",
    "discount": "Returns",
    "objective": "Policy loss",
    "value_loss": "Value loss",
    "policy_optimizer": "Optimizing",
    "eval_episodes": "Evaluating and saving",
}


def page() -> str:
    lines = [HEAD.rstrip()]
    for key, field in Config.model_fields.items():
        if key in SECTIONS:
            lines += [
                f"\n## {SECTIONS[key]}\n",
                "| Key | Default | Meaning |",
                "| --- | --- | --- |",
            ]
        meaning = " ".join(str(field.description).split())
        if typing.get_origin(field.annotation) is typing.Literal:
            meaning += (
                " One of " + ", ".join(f"`{v}`" for v in typing.get_args(field.annotation)) + "."
            )
        for rule in field.metadata:
            if isinstance(rule, OnlyWith):
                meaning += f" Only with `{rule.key}: {str(rule.value).lower()}`."
        default = (
            "required" if field.is_required() else f"`{json.dumps(field.default).strip(chr(34))}`"
        )
        mark = " †" if Structural() in field.metadata else ""
        lines.append(f"| `{key}`{mark} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
