"""Every setting, with its type, range, default and meaning.

The defaults are those of the original Minitaur agent. docs/settings.md is generated from here.
"""

import dataclasses
import re
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from configs.errors import nearest
from configs.parts import NETWORKS, OBJECTIVES


@dataclasses.dataclass(frozen=True)
class Structural:
    """Marks a setting that shapes the checkpoint, so that a resumed run cannot change it."""


@dataclasses.dataclass(frozen=True)
class OnlyWith:
    """Marks a setting that has no effect unless setting `key` has `value`."""

    key: str
    value: object


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _split_layers(value: Any) -> Any:
    if isinstance(value, str):
        return [size for size in re.split(r"[,\s]+", value.strip("() ")) if size]
    if isinstance(value, int | float):
        return [value]
    return [] if value is None else value


def _check_network(name: str) -> str:
    if name not in NETWORKS and ":" not in name:
        choices = ", ".join(NETWORKS)
        raise ValueError(f"it must be {choices} or FILE.py:CLASS.{nearest(name, NETWORKS)}")
    return name


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_refuse_bool)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Integer = Annotated[int, BeforeValidator(_refuse_bool)]
Count = Annotated[Integer, Field(ge=1, lt=2**31)]
Steps = Annotated[Integer, Field(ge=1, lt=2**62)]
Layers = Annotated[tuple[Count, ...], BeforeValidator(_split_layers), Structural()]
Optimizer = Annotated[
    Literal["AdamOptimizer", "RMSPropOptimizer", "AdagradOptimizer", "GradientDescentOptimizer"],
    Structural(),
]
_KL_PENALTY = OnlyWith("objective", "kl_penalty")
_BUCKETS = OnlyWith("value_loss", "buckets")


class Config(pydantic.BaseModel):
    """The settings of one run."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, ser_json_inf_nan="constants", use_attribute_docstrings=True
    )

    # Task
    env: Annotated[str, Field(min_length=1)]
    """A registered id, `FILE.py:CLASS` or `package.module:CLASS`."""
    env_args: dict[str, JsonValue] = {}
    """Keyword arguments of the environment."""
    max_length: Count = 1000
    """Steps after which an episode is cut off. The environment's own limit holds too."""
    train_length: Annotated[Count | None, OnlyWith("time_limit", "bootstrap")] = None
    """Cuts training episodes off sooner, so that a robot that is stuck gets to start again.
    Training scores are then those of the shorter episodes."""
    steps: Steps = 10_000_000
    """Training steps in all, summed over the agents. Evaluation does not count."""
    num_agents: Annotated[Count, Field(le=10_000)] = 10
    """Environments that train side by side."""
    seed: Annotated[Integer, Field(ge=0, lt=2**31)] = 0
    """Fixes the first weights, the exploration and the environments."""

    # Network
    network: Annotated[str, AfterValidator(_check_network), Structural()] = "forward"
    """`linear`, `forward`, `recurrent`, or `FILE.py:CLASS` for your own."""
    policy_layers: Layers = (200, 100)
    """Hidden sizes of the policy. `linear` has none; `recurrent` makes the last one a GRU."""
    value_layers: Layers = (200, 100)
    """Hidden sizes of the value function."""
    gru_units: Annotated[Count | None, Structural(), OnlyWith("network", "recurrent")] = None
    """Size of the GRU, if not the last of `policy_layers`."""
    activation: Annotated[Literal["relu", "tanh", "elu"], Structural()] = "relu"
    """Nonlinearity of the hidden layers."""
    frame_stack: Annotated[Count, Structural()] = 1
    """How many of the latest observations the networks see. Zeros precede an episode."""
    init_mean_factor: Positive = 0.05
    """Variance factor of the first weights of the policy's output layer."""
    init_logstd: Number = -1.0
    """Logarithm of the first standard deviation of continuous actions."""

    # Acting
    action_squash: Annotated[Literal["mean", "sample", "none"], Structural()] = "mean"
    """Where tanh bounds a continuous action: on the Gaussian's mean, on its sample, or nowhere."""
    temperature: Positive = 1.0
    """In training, divides the logits of discrete actions or multiplies the deviation."""
    eval_temperature: NonNegative = 0.0
    """The same in evaluation and playback. 0 takes the most likely action."""
    noise_correlation: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    """Correlation of the exploration noise between one step and the next."""
    sde_every: Annotated[Count | None, Structural()] = None
    """Explores by state-dependent noise (gSDE), drawn anew every so many steps."""

    # Collecting
    collect: Literal["episodes", "steps", "rollouts"] = "episodes"
    """What an update waits for: `update_every` episodes, whole episodes worth `update_steps`,
    or `rollout_length` steps of every agent, whose episodes carry on afterwards."""
    update_every: Annotated[Count, OnlyWith("collect", "episodes")] = 25
    """Episodes per update."""
    update_steps: Annotated[Count, OnlyWith("collect", "steps")] = 4096
    """Least number of steps per update."""
    rollout_length: Annotated[Count, OnlyWith("collect", "rollouts")] = 512
    """Steps per agent and update."""
    normalize_observ: Literal["at_update", "when_acting"] = "at_update"
    """Whether an update normalises observations anew, or sees them as the policy did."""
    reward_shift: Number = 0.0
    """Added to the rewards that the update sees, to offset a bonus for staying alive, say."""
    normalize_reward: Annotated[Literal["reward", "return", "none"], Structural()] = "reward"
    """Rewards are divided by the deviation of the rewards, of the running return, or by nothing."""
    reward_scale: Positive = 1.0
    """Multiplies the rewards that the update sees. Scores stay as they are."""

    # Returns
    discount: Fraction = 0.985
    """Discount per step."""
    gae_lambda: Fraction | None = None
    """Lambda of generalised advantage estimation. Without it, advantages are Monte Carlo."""
    value_target: Literal["discounted", "lambda"] = "discounted"
    """The return that the value function learns."""
    time_limit: Literal["terminal", "bootstrap"] = "terminal"
    """Whether an episode that was cut off is worth nothing more, or its last state's value."""
    average_over: Literal["max_length", "steps"] = "max_length"
    """Whether means divide by `max_length` per episode, as the original's do, or by real steps."""

    # Policy loss
    objective: Literal[*OBJECTIVES] = "kl_penalty"  # type: ignore[valid-type]
    """What keeps the new policy near the old: an adaptive KL penalty or a clipped ratio."""
    kl_target: Annotated[Positive, _KL_PENALTY] = 0.01
    """The KL divergence per update that the penalty aims at."""
    kl_cutoff_factor: Annotated[Positive, _KL_PENALTY] = 2.0
    """The quadratic cutoff starts at this multiple of `kl_target`."""
    kl_cutoff_coef: Annotated[NonNegative, _KL_PENALTY] = 1000.0
    """Weight of the cutoff."""
    kl_init_penalty: Annotated[NonNegative, _KL_PENALTY] = 1.0
    """The first weight of the penalty."""
    clip_ratio: Annotated[Positive, OnlyWith("objective", "clipped")] = 0.2
    """How far the probability ratio may leave 1."""
    stop_kl: Positive | None = None
    """Ends the policy's epochs once a minibatch's approximate KL exceeds this."""
    entropy_coef: NonNegative = 0.0
    """Weight of the entropy bonus."""

    # Value loss
    value_loss: Annotated[Literal["squared", "huber", "buckets"], Structural()] = "squared"
    """Half the squared error, Huber's loss over the returns' deviation, or cross-entropy."""
    value_buckets: Annotated[Count, Field(ge=2), Structural(), _BUCKETS] = 64
    """Number of buckets, laid out evenly around zero."""
    value_bucket_width: Annotated[Positive, Structural(), _BUCKETS] = 1.0
    """Width of a bucket."""

    # Optimizing
    policy_optimizer: Optimizer = "AdamOptimizer"
    """A class of `tf.compat.v1.train`. `optimizer` sets this and the next."""
    value_optimizer: Optimizer = "AdamOptimizer"
    """The same for the value function."""
    policy_lr: Positive = 1e-4
    """Learning rate of the policy. `learning_rate` sets this and the next."""
    value_lr: Positive = 3e-4
    """Learning rate of the value function."""
    lr_schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the learning rates fall to zero over `steps`."""
    update_epochs_policy: Count = 50
    """Passes of the policy over the data. `update_epochs` sets this and the next."""
    update_epochs_value: Count = 50
    """Passes of the value function over the data."""
    minibatch_size: Count | None = None
    """Steps per gradient step, or all. Recurrent policies take that many in whole sequences."""
    minibatch_order: Literal["shuffled", "random"] = "shuffled"
    """Each step once per epoch, or drawn with replacement so that epochs are a repeat count."""
    shared_optimizer: Annotated[bool, Structural()] = False
    """One optimizer on the sum of the policy and value losses."""
    value_loss_coef: Annotated[Positive, OnlyWith("shared_optimizer", True)] = 1.0
    """Weight of the value loss in that sum."""
    max_grad_norm: Positive | None = None
    """Scales gradients down to this global norm."""
    use_gpu: bool = False
    """Puts the networks and the update on the first GPU."""

    # Evaluating and saving
    eval_episodes: Annotated[Integer, Field(ge=0, le=100_000)] = 25
    """Whole episodes per evaluation. 0 turns evaluation off."""
    eval_share: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """Share of the time that evaluations may take, the one at the end aside."""
    eval_every: Steps | None = None
    """Evaluates every so many training steps instead, however long that takes."""
    eval_video: bool = False
    """Shows the start of an episode in TensorBoard at each evaluation."""
    weight_summaries: dict[str, Annotated[str, AfterValidator(_check_pattern)]] = {
        "all": ".*",
        "policy": ".*/policy/.*",
        "value": ".*/value/.*",
    }
    """Histograms of weights and gradients: a name and a pattern of variable names for each."""
    checkpoint_seconds: Positive = 60.0
    """Time between checkpoints."""
    keep_checkpoints: Annotated[Count, Field(ge=2)] = 5
    """How many of the latest checkpoints stay, beside the best."""
    worker_timeout: Positive = 60.0
    """Seconds without an answer after which a worker counts as hung."""

    @pydantic.model_validator(mode="after")
    def _check_combination(self) -> Self:
        rollout_steps = self.rollout_length * self.num_agents
        refusals = {
            "average_over: max_length needs whole episodes in one batch. With rollouts or "
            "minibatches, set average_over: steps.": self.average_over == "max_length"
            and (self.collect == "rollouts" or self.minibatch_size is not None),
            "value_target: lambda needs gae_lambda.": self.value_target == "lambda"
            and self.gae_lambda is None,
            "minibatch_order: random needs minibatch_size.": self.minibatch_order == "random"
            and self.minibatch_size is None,
            f"minibatch_size exceeds the {rollout_steps} steps of an update "
            "(num_agents times rollout_length).": self.collect == "rollouts"
            and (self.minibatch_size or 0) > rollout_steps,
            "minibatch_size exceeds update_steps.": self.collect == "steps"
            and (self.minibatch_size or 0) > self.update_steps,
            "shared_optimizer needs the policy's and the value function's settings to agree. "
            "Set them with optimizer, learning_rate and update_epochs.": self.shared_optimizer
            and (self.policy_optimizer, self.policy_lr, self.update_epochs_policy)
            != (self.value_optimizer, self.value_lr, self.update_epochs_value),
            "Choose one of sde_every and noise_correlation.": bool(
                self.sde_every and self.noise_correlation
            ),
            "network: recurrent needs policy_layers or gru_units.": self.network == "recurrent"
            and not (self.policy_layers or self.gru_units),
        }
        for message, applies in refusals.items():
            if applies:
                raise ValueError(message)
        return self

    def structural_changes(self, other: "Config") -> list[str]:
        """The keys in which `other` differs such that it cannot continue this one's checkpoint."""

        def structure(config: Config, key: str) -> object:
            value = getattr(config, key)
            # A user's network may have moved to another file.
            return value.rpartition(":")[2] if key == "network" else value

        return [
            key
            for key, field in Config.model_fields.items()
            if Structural() in field.metadata and structure(self, key) != structure(other, key)
        ]
