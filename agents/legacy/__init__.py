"""All that knows the original's formats and import paths.

`tools`, `ppo` and `scripts` stand in for those of `pybullet_envs.minitaur.agents`.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    # On first use, since every command imports this package to recognise old run folders.
    if name == "SimplePPOPolicy":
        return importlib.import_module(f"{__name__}.simple_ppo_agent").SimplePPOPolicy
    if name in ("tools", "ppo", "scripts"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
