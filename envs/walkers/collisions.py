"""Which of a robot's links may collide, and how to make Bullet forget that they did."""

from collections.abc import Mapping

from envs.bullet import pybullet

BASE = -1
FLOOR_GROUP = 0b10  # Bullet's group of static bodies. The links' groups are the bits above it.


class CollisionFilter:
    """Keeps pairs of links that can never collide out of the physics step.

    Bullet would otherwise track, sort and reject them in every substep. `parents` gives each
    link's parent; a link never collides with its ancestors.
    """

    def __init__(
        self, client: int, body: int, parents: Mapping[int, int], self_collision: bool
    ) -> None:
        self._client = client
        self._body = body
        ancestors: dict[int, set[int]] = {BASE: set()}
        for link, parent in parents.items():
            ancestors[link] = ancestors[parent] | {parent}

        groups: dict[int, int] = {}
        for link in ancestors:
            if pybullet.getDynamicsInfo(body, link, client)[0] > 0:
                groups[link] = FLOOR_GROUP << (len(groups) + 1)
            else:  # The MJCF loader adds a link without mass or shape for each joint.
                pybullet.setCollisionFilterGroupMask(body, link, 0, 0, client)

        self._filters = []
        for link, group in groups.items():
            mask = FLOOR_GROUP
            for other in groups if self_collision else ():
                if other != link and other not in ancestors[link] and link not in ancestors[other]:
                    mask |= groups[other]
            self._filters.append((link, group, mask))
        self.renew()

    def renew(self) -> None:
        """Sets the filters again, which discards the links' contact records.

        `restoreState` empties those records but keeps their order, which steers the solver.
        """
        for link, group, mask in self._filters:
            pybullet.setCollisionFilterGroupMask(self._body, link, group, mask, self._client)
