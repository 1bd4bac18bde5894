"""All that a legged task works out from its arguments. None of it needs a simulator."""

import math
from collections.abc import Mapping

import gymnasium
import numpy as np

from configs.errors import warn_once
from envs.errors import EnvError
from envs.legged import clip_rewards
from envs.legged.controller.observations import inputs_of, joined, sensor_terms, wanted_terms
from envs.legged.controller.performing import skill_of
from envs.legged.rewards import WEIGHTS, Reward
from envs.legged.robot.arguments import ExtraMotor
from envs.legged.robot.body import Body, Scale
from envs.legged.robot.motors import require_stable_motors
from envs.legged.tasks import stored
from envs.legged.tasks.arguments import MimicArguments, QuadrupedArguments
from envs.legged.tasks.assumptions import completed
from envs.legged.tasks.sensors import clip_terms, privileged_terms
from envs.spaces.mirror import Mirror

Observation = dict[str, np.ndarray]


class Definition:
    def __init__(self, arguments: QuadrupedArguments) -> None:
        self.motion = None
        if isinstance(arguments, MimicArguments):  # The other tasks' workers do without SciPy.
            from envs.legged.clip.motion import Motion
            from envs.legged.clip.reading import read_clip

            recording, moved = read_clip(arguments)
            known = arguments.extra_joints  # They come first, in the order that a run has stored.
            extras = known | {name: ExtraMotor() for name in moved if name not in known}
            arguments = arguments.model_copy(update={"extra_joints": extras})
        self.body = body = Body(arguments)
        self.arguments, assumed = completed(arguments, body)
        for note in assumed:
            warn_once("%s", note)
        require_stable_motors(body, self.arguments)
        if isinstance(self.arguments, MimicArguments):
            self.motion = Motion(recording, body, self.arguments)
        self.controller, self.parts_anew = stored.controller_for(
            body, self.arguments, wanted_terms(arguments)
        )
        controller = self.controller
        self.skill, self.inputs = skill_of(controller, self.motion), inputs_of(controller)
        usual_weights = clip_rewards.WEIGHTS if self.motion else WEIGHTS
        self.reward = Reward(arguments.reward_weights, arguments.reward_file, usual_weights)
        self.scale = Scale.of(arguments.leg_length, body.weight)

        # The value function sees both keys, and the policy only the sensors.
        self.terms = {
            "privileged": privileged_terms(body) + (clip_terms(body) if self.motion else []),
            "sensors": sensor_terms(body, controller),
        }
        entries = {key: joined(terms) for key, terms in self.terms.items()}
        self.observation_names = {key: each.names for key, each in entries.items()}
        self.observation_space = gymnasium.spaces.Dict(
            {
                key: gymnasium.spaces.Box(-math.inf, math.inf, (len(names),))
                for key, names in self.observation_names.items()
            }
        )
        self._mirrors = {key: Mirror(*each) for key, each in entries.items()}
        self._action_mirror = Mirror(body.joint_names, body.joint_twins, body.negated_joints)
        self._asymmetry = body.asymmetry()
        if not controller.styles and controller.gait.mirror_shift(body.leg_twins) is None:
            self._asymmetry = "its gait treats left and right differently"
        if self.motion:
            self._asymmetry = "a clip tells its left from its right"

    def by_key(self, observation: np.ndarray) -> Observation:
        split = len(self.observation_names["privileged"])
        return {"privileged": observation[..., :split], "sensors": observation[..., split:]}

    def mirror_observation(self, observation: Mapping[str, np.ndarray]) -> Observation:
        self._require_symmetry()
        return {key: self._mirrors[key](values) for key, values in observation.items()}

    def mirror_action(self, action: np.ndarray) -> np.ndarray:
        self._require_symmetry()
        return self._action_mirror(action)

    def _require_symmetry(self) -> None:
        if self._asymmetry:
            raise EnvError(f"The robot has no mirror image: {self._asymmetry}. Set mirror: false.")
