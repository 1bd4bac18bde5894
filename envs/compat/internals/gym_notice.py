"""Keeps `import gym` from printing, in every worker, that gym is no longer maintained.

Gym has no setting for it. It prints whatever the table in `gym_notices` holds for its version.
"""

import contextlib


def hide_notice() -> None:
    with contextlib.suppress(ImportError):
        from gym_notices import notices

        notices.notices.clear()
