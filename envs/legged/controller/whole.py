"""The whole controller of a real robot: its modes and its checks, around the policies.

Like a skill's, its step is a pure function of arrays, which an export records.
"""

import math
from collections.abc import Mapping

import numpy as np

from envs.legged.controller import heading
from envs.legged.controller.checks import Checking
from envs.legged.controller.modes import Mode, Status
from envs.legged.controller.pilot import Orders, Pilot, Pilots
from envs.legged.controller.step import Array, Values, Walking, all_of, any_of, length_of
from envs.legged.controller.tricks import Tricks

HOLDING_SPEED = 1.5  # rad/s, at which a joint goes to its pose while no policy drives it.


class WholeController:
    """If `main` itself gets up, the robot then holds its pose."""

    def __init__(self, pilots: Pilots) -> None:
        main, getup, tricks = pilots
        self.deployment = deployment = pilots.deployment
        self._controller = controller = deployment.controller
        self._modes = deployment.modes
        self._walking = None if controller.getting_up else main
        self._getup = main if controller.getting_up else getup
        self._tricks = Tricks([*tricks.values()], controller) if tricks else None
        self._holds_heading = self._walking and deployment.arguments.hold_heading
        self._checking, joints = Checking(deployment.checks, controller), len(controller.joints)
        self._parts: dict[str, Mapping[str, int]] = {
            "estimate": {"velocity": 3} if deployment.estimates_velocity else {},
            # The periods of rising so far, and those that must pass before it may rise again.
            # The targets are less the crouch.
            "modes": {"status": 1, "periods": 1, "resting": 1, "start": joints, "targets": joints},
            "screened": self._checking.screened_sizes,
            "watched": self._checking.watched_sizes,
            "heading": heading.MEMORY_SIZES if self._holds_heading else {},
            "walk": self._walking.memory_sizes if self._walking else {},
            "getup": {"down": 1, "steady": 1, **self._getup.memory_sizes} if self._getup else {},
            "request": {"trick": 1} if self._tricks else {},
            "tricks": self._tricks.memory_sizes if self._tricks else {},
        }
        self.state_size = sum(sum(sizes.values()) for sizes in self._parts.values())

    def step(self, inputs: Values, state: Array) -> dict[str, Array]:
        """The orders, `status` and `next_state`. `state` starts as zeros."""
        controller, modes, walking, getup = (
            self._controller,
            self._modes,
            self._walking,
            self._getup,
        )
        memory = self._unpacked(state)
        before = memory["modes"]
        screened, is_blind = self._checking.screen(inputs, memory["screened"])
        given = {name: screened.get(name, value) for name, value in inputs.items()}

        crouch, (lower, upper) = np.array(modes.crouch), self.deployment.target_limits
        limp_targets = before["targets"] + crouch
        present = crouch  # Servos go straight there, from wherever they are.
        if controller.reads_joints:
            present = limp_targets = np.where(is_blind, limp_targets, given["angles"])
        damped = Orders(limp_targets, 0, modes.passive_damping)
        start = np.where(before["periods"] > 0, before["start"], present).clip(lower, upper)
        rising_periods = self._periods(modes.rising_seconds)
        legs = self.deployment.body.leg_joint_count
        is_ready = all_of(abs(start - controller.pose)[..., :legs] < modes.ready_within)
        was_up = before["periods"] > rising_periods - 1
        is_up, is_resting = is_ready | was_up, before["resting"] > 0
        is_walk = np.equal(given["mode"], Mode.WALK)
        alertness = 1.0
        acting = Orders(controller.standing, controller.stiffness, controller.damping)
        earlier = np.where(before["status"] > 0, before["targets"] + crouch, start)
        most = HOLDING_SPEED * controller.period
        holding = earlier + (controller.standing - earlier).clip(-most, most)
        if self._tricks:
            given, alertness = self._tricks.stopping(memory["tricks"], given)
        if walking:
            wanted: Values = given | {"command": np.where(is_walk, given["command"], 0)}
            if self._holds_heading:
                steadied, wanted = self._steady(memory, wanted)
            walked, acting, now = walking.step(
                memory["walk"], wanted, controller, holding, alertness
            )
        gravity, others = given["gravity"], []
        upright = -gravity[..., 2:]
        if self._tricks:
            trick = self._tricks.step(memory, wanted, acting, holding)
            acting, others = trick.orders, [(trick.is_asked, Status.PERFORMING)]
            upright = np.add.reduce(gravity * trick.down, axis=-1, keepdims=True)
        orders = self._rise(start, before["periods"] * controller.period).unless(is_resting, damped)
        orders = orders.unless(is_up, acting)

        is_down = is_lost = upright < math.cos(modes.max_tilt) * length_of(gravity)
        if getup:
            is_down = is_down | (memory["getup"]["down"] > 0)
            is_lost = memory["getup"]["down"] > modes.give_up_seconds / controller.period
            recovery, recovered, is_back = self._recover(
                getup, given, memory["getup"], damped, holding
            )
            orders = orders.unless(is_down, recovery)
        is_passive = np.equal(given["mode"], Mode.PASSIVE)
        status = _first_that_holds(
            (is_passive, Status.PASSIVE),
            (before["status"] < 0, before["status"]),
            (is_blind | self._makes_no_sense(given, orders.targets), Status.BAD_INPUT),
            *self._checking.faults(memory["watched"]),
            (is_lost, Status.TILTED),
            (is_down, Status.GETTING_UP),
            (~is_up, Status.RISING),
            *others,
            otherwise=np.where(is_walk, Status.WALK if walking else Status.STAND, Status.STAND),
        )
        is_on = status > 0
        orders = damped.unless(is_on, orders)
        orders = orders._replace(targets=orders.targets.clip(lower, upper))

        is_acting, rest_periods = is_on & (is_up | is_down), self._periods(modes.rest_seconds)
        resting = np.where(is_acting, rest_periods, np.maximum(before["resting"] - 1, 0))
        is_recent = resting > rest_periods - self._periods(modes.resume_seconds) - 1
        is_paused = is_passive & was_up & is_recent
        is_running = is_acting | is_paused
        periods = np.where(is_on & ~is_resting, before["periods"] + 1, 0)
        periods = np.where(is_running, rising_periods, periods)
        watched = self._checking.watch(
            given, memory["screened"], orders.targets, is_on, is_acting, memory["watched"]
        )
        remembered = [status, periods, resting, start, orders.targets - crouch]
        is_away = is_down | trick.has_begun if self._tricks else is_down  # From walking.
        if self.deployment.estimates_velocity:  # It comes first, where users find it.
            remembered.insert(0, np.where(is_acting & ~is_away, now["estimate"], 0))
        remembered += self._packed("screened", screened), self._packed("watched", watched)
        if self._holds_heading:
            remembered.append(self._packed("heading", steadied))
        # A policy begins as an episode does, each time that it takes over.
        if walking:
            kept = np.where(is_paused, *(self._packed("walk", m) for m in (memory["walk"], walked)))
            remembered.append(np.where(is_running & ~is_away, kept, 0))
        if getup:
            is_recovering = is_running & is_down & ~is_back
            remembered.append(np.where(is_recovering, self._packed("getup", recovered), 0))
        if self._tricks:
            remembered.append(given["trick"].astype("float32"))
            remembered.append(
                np.where(is_acting & ~is_down, self._packed("tricks", trick.memory), 0)
            )
        next_state = np.concatenate(remembered, axis=-1)
        return orders._asdict() | {"status": status.astype("int32"), "next_state": next_state}

    def _steady(self, memory: Mapping[str, Values], given: Values) -> tuple[Values, Values]:
        """What to remember of the heading, and the inputs for a policy that is to keep it."""
        controller, before, status = self._controller, memory["heading"], memory["modes"]["status"]
        is_stepping, is_passive = memory["walk"]["amplitude"] > 0, np.equal(status, Status.PASSIVE)
        is_moving = is_stepping | (status > Status.RISING) | (status < 0)
        after = heading.zeroed(controller, before, given["gyro"], is_moving, is_passive)
        given = {**given, "gyro": given["gyro"] - after["zero"]}
        more, command = heading.held(controller, before, given, is_stepping)
        return after | more, {**given, "command": command}

    def _makes_no_sense(self, given: Values, targets: Array) -> Array:
        """An unknown choice, or broken weights. Unlike a sensor's glitch, these last."""
        is_known = any_of(np.equal(given["mode"], list(Mode)))
        if self._walking and self._controller.styles:
            assert isinstance(self._walking.skill, Walking)
            is_known = is_known & any_of(self._walking.skill.is_gait(given))
        if self._tricks:
            is_known = is_known & self._tricks.is_known(given)
        return ~(is_known & all_of(np.isfinite(targets)))

    def _rise(self, start: Array, seconds: Array) -> Orders:
        def eased(share: Array) -> Array:
            share = share.clip(0, 1)
            return share * share * (3 - 2 * share)

        controller, modes, crouch = self._controller, self._modes, np.array(self._modes.crouch)
        # Stiffer motors bend by less under the weight, and need less allowance for it.
        allowance = controller.standing - controller.pose
        standing = controller.pose + allowance * controller.stiffness / modes.rising_stiffness
        folding = seconds / modes.fold_seconds
        stretched = eased((seconds - modes.fold_seconds) / modes.stretch_seconds)
        return Orders(
            start + eased(folding) * (crouch - start) + stretched * (standing - crouch),
            np.where(folding < modes.joining, 0, modes.rising_stiffness),
            modes.rising_damping,
        )

    def _recover(
        self, getup: Pilot, given: Values, before: Values, damped: Orders, holding: Array
    ) -> tuple[Orders, Values, Array]:
        """A period after a fall: the orders, what is remembered, and whether it stands again."""
        controller, modes = getup.deployment.controller, getup.deployment.modes
        after, orders, now = getup.step(before, given, self._controller, holding)
        is_waiting = before["down"] < self._periods(modes.limp_seconds)
        is_near = all_of(abs(now["angles"] - controller.pose) < modes.steady_within)
        is_level = given["gravity"][..., 2:] < -math.cos(modes.steady_tilt)
        steady = np.where(is_near & is_level & ~is_waiting, before["steady"] + 1, 0)
        memory = {name: np.where(is_waiting, 0, value) for name, value in after.items()}
        return (
            orders.unless(is_waiting, damped),
            memory | {"down": before["down"] + 1, "steady": steady},
            steady > self._periods(modes.hold_seconds),
        )

    def _periods(self, seconds: float) -> int:
        return round(seconds / self._controller.period)

    def _unpacked(self, state: Array) -> dict[str, dict[str, Array]]:
        memory: dict[str, dict[str, Array]] = {part: {} for part in self._parts}
        end = 0
        for part, sizes in self._parts.items():
            for name, size in sizes.items():
                memory[part][name] = state[..., end : (end := end + size)]
        return memory

    def _packed(self, part: str, values: Values) -> Array:
        return np.concatenate([values[name] for name in self._parts[part]], axis=-1)


def _first_that_holds(*cases: tuple[Array, Array], otherwise: Array) -> Array:
    for condition, result in reversed(cases):
        otherwise = np.where(condition, result, otherwise)
    return otherwise
