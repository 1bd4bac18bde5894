"""The policies that go into a controller beside the one that walks: getting up, and tricks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from agents.export.controller_program import pilot_of, program_of
from agents.export.legged import robot_of
from agents.runs.errors import RunError
from agents.runs.folder import plain_name
from agents.runs.opening import open_policy, unnamed_code
from agents.runs.verdict import warn_if_poor
from envs.legged.controller.deployment import Deployment
from envs.legged.controller.pilot import Pilot
from envs.our_tasks import is_legged

MOST_TRICKS = 16


class Additions(NamedTuple):
    getup: Pilot | None = None
    tricks: Mapping[str, Pilot] = {}  # By name.

    @classmethod
    def of(cls, getup: str | None, tricks: Sequence[str], trusts_environment: bool) -> Self:
        """Each is named by a run's folder, or as a shipped policy."""
        rising, performers = None, {}
        if len(tricks) > MOST_TRICKS:
            raise RunError(f"A controller holds at most {MOST_TRICKS} tricks.")
        if getup:
            _, rising = _opened(getup, trusts_environment)
            if not (rising and rising.deployment.controller.getting_up):
                raise RunError(
                    f"{getup} has no controller that gets up. Train one with --skill=getup."
                )
        for number, source in enumerate(tricks, 1):
            name, pilot = _opened(source, trusts_environment)
            if not (pilot and pilot.deployment.motion):
                raise RunError(f"{source} follows no clip. Train a trick with --clip=FILE.")
            performers[f"{name} ({number})" if name in performers else name] = pilot
        return cls(rising, performers)

    @property
    def flag(self) -> str:
        """One that asked for them. It is empty if there are none."""
        return "--getup" if self.getup else "--trick" if self.tricks else ""

    def require_walker(self, robot: Deployment | None) -> None:
        for pilot in filter(None, [self.getup, *self.tricks.values()]):
            flag = "--getup" if pilot is self.getup else "--trick"
            if not (robot and robot.controller.walks):
                raise RunError(f"{flag} goes with the run of a legged robot that walks.")
            robot.require_same_joints(pilot.deployment, flag)


def _opened(source: str, trusts_environment: bool) -> tuple[str, Pilot | None]:
    """The run's name without its timestamp, and its policy if that is a legged robot's."""
    run, checkpoint = open_policy(source)
    config, name = run.config, plain_name(run.folder.resolve())
    if not (is_legged(config.env_args) and checkpoint.spaces):
        return name, None
    warn_if_poor(run.folder, config, checkpoint.step)
    robot = robot_of(config, trusts_environment or not unnamed_code(config, []), is_trick=True)
    return name, pilot_of(robot, program_of(config, checkpoint, checkpoint.spaces))
