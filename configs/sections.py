"""Every setting, with its type, range, default and meaning, in one section per concern.

A part of the program receives the sections that it needs, and not the whole `Config`.
docs/settings.md is generated from here, with each section's docstring as its heading.
"""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, JsonValue

from configs.built_in import NETWORKS, OBJECTIVES
from configs.kinds import (
    Count,
    Fraction,
    Integer,
    Layers,
    Names,
    Needs,
    NetworkName,
    NonNegative,
    Number,
    Pattern,
    Positive,
    Steps,
    Structural,
)

Optimizer = Annotated[
    Literal[
        "AdamOptimizer",
        "RMSPropOptimizer",
        "AdagradOptimizer",
        "GradientDescentOptimizer",
        "SoapOptimizer",
    ],
    Structural(),
]
_KL_PENALTY = Needs.equal("objective", "kl_penalty")
_CNN = Needs.equal("network", "cnn")
_SIMULATOR = Needs.equal("simulator", True)
_BUCKETS = Needs.equal("value_loss", "buckets")
_DISCOUNTED = Needs.positive("discount")
_EVALUATED = Needs.positive("eval_episodes")
_CUTS_SOONER = Needs(
    "it is below max_length", lambda config: (config.train_length or 0) < config.max_length
)
_POLICY_HAS_LAYERS = Needs(
    "the policy has a hidden layer that gru_units does not replace",
    lambda config: (
        config.dense_policy_layers or (config.network, config.gru_units) == ("recurrent", None)
    ),
)
_HAS_LAYERS = Needs(
    "there are hidden layers",
    lambda config: (
        config.dense_policy_layers or config.value_layers or config.network not in NETWORKS
    ),
)
_AIMS_AT_KL = Needs(
    "objective is kl_penalty with a penalty or a cutoff, or lr_schedule is adaptive",
    lambda config: (
        config.lr_schedule == "adaptive"
        or (config.objective == "kl_penalty" and (config.kl_init_penalty or config.kl_cutoff_coef))
    ),
)


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, ser_json_inf_nan="constants", use_attribute_docstrings=True
    )

    @classmethod
    def of(cls, config: Self) -> Self:
        """This section of a `Config`, without the other settings."""
        return cls.model_construct(**{key: getattr(config, key) for key in cls.model_fields})


class TaskSettings(Section):
    """Task"""

    env: Annotated[str, Field(min_length=1)]
    """A registered id, `FILE.py:CLASS` or `package.module:CLASS`."""
    env_args: dict[str, JsonValue] = {}
    """Keyword arguments of the environment."""
    applied_skill: str | None = None
    """A record of the skill that the config was made with. Choose one with `--skill`."""
    max_length: Count = 1000
    """Steps after which an episode is cut off. The environment's own limit holds too."""
    train_length: Annotated[Count | None, _CUTS_SOONER] = None
    """Cuts training episodes off sooner, so that a robot that is stuck gets to start again.
    Training scores are then those of the shorter episodes. It needs `time_limit: bootstrap`."""


class RunSettings(Section):
    """Run"""

    steps: Steps = 10_000_000
    """Training steps in all, summed over the agents. Evaluation does not count."""
    num_agents: Annotated[Count, Field(le=10_000)] = 10
    """Environments that train side by side."""
    seed: Annotated[Integer, Field(ge=0, lt=2**31)] = 0
    """Fixes the first weights, the exploration and the environments."""
    use_gpu: bool = False
    """Puts the networks and the update on the first GPU."""
    checkpoint_seconds: Positive = 60.0
    """Time between checkpoints."""
    keep_checkpoints: Annotated[Count, Field(ge=2)] = 5
    """How many of the latest checkpoints stay, beside the best."""
    worker_timeout: Positive = 60.0
    """Seconds without an answer after which a worker counts as hung."""
    weight_summaries: dict[str, Pattern] = {
        "all": ".*",
        "policy": ".*/policy/.*",
        "value": ".*/value/.*",
    }
    """Histograms of weights and gradients: a name and a pattern of variable names for each."""


class NetworkSettings(Section):
    """Network"""

    network: Annotated[NetworkName, Structural()] = "forward"
    """`linear`, `forward`, `recurrent`, `cnn` for images, or `FILE.py:CLASS` for your own."""
    network_args: Annotated[dict[str, JsonValue], Structural()] = {}
    """Keyword arguments of your own network."""
    policy_layers: Annotated[Layers, _POLICY_HAS_LAYERS] = (200, 100)
    """Hidden sizes of the policy. `linear` has none; `recurrent` makes the last one a GRU."""
    value_layers: Layers = (200, 100)
    """Hidden sizes of the value function."""
    gru_units: Annotated[Count | None, Structural(), Needs.equal("network", "recurrent")] = None
    """Size of the GRU, if not the last of `policy_layers`."""
    activation: Annotated[Literal["relu", "tanh", "elu"], Structural(), _HAS_LAYERS] = "relu"
    """Nonlinearity of the hidden layers."""
    frame_stack: Annotated[Count, Structural()] = 1
    """How many of the latest observations the networks see. Zeros precede an episode."""
    value_frames: Annotated[Count | None, Structural()] = None
    """How many of those the value function sees, if not all. It needs no history where it sees the
    true state, and learns faster without."""
    policy_inputs: Annotated[Names | None, Structural()] = None
    """The keys of a `Dict` observation that the policy sees. The value function sees all of them,
    and exports take only these."""
    estimate: Annotated[Names | None, Structural()] = None
    """Entries of the observation, by their `observation_names`, that the policy is also taught to
    estimate from what it sees. That teaches its layers what matters, such as a trunk's velocity."""
    scale_observ: Annotated[Literal["statistics", "box"], Structural()] = "statistics"
    """Whether observations are scaled by their running statistics alone, or first by their box, as
    the original does. With `box`, an input that uses little of its box hardly shows."""


class ImageSettings(Section):
    """Images"""

    conv_filters: Annotated[Layers, _CNN] = (16, 32, 32)
    """Filters of each convolution in an image's encoder."""
    conv_kernels: Annotated[Layers, _CNN] = (4, 3, 3)
    """The side of each convolution's square kernel. There is no padding."""
    conv_strides: Annotated[Layers, _CNN] = (2, 2, 2)
    """The stride of each convolution."""
    image_features: Annotated[Count, Structural(), _CNN] = 128
    """Size of the dense layer that ends an encoder."""


class ActionSettings(Section):
    """Actions and exploration"""

    init_mean_factor: Positive = 0.05
    """Variance factor of the first weights of the policy's output layer."""
    init_logstd: Number = -1.0
    """Logarithm of the first standard deviation of continuous actions."""
    action_squash: Annotated[Literal["mean", "sample", "none"], Structural()] = "mean"
    """Where tanh bounds a continuous action: on the Gaussian's mean, on its sample, or nowhere."""
    temperature: Positive = 1.0
    """In training, divides the logits of discrete actions or multiplies the deviation."""
    noise_correlation: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    """Correlation of the exploration noise between one step and the next."""
    sde_every: Annotated[Count | None, Structural()] = None
    """Explores by state-dependent noise (gSDE), drawn anew every so many steps."""


class CollectSettings(Section):
    """Collecting"""

    collect: Literal["episodes", "steps", "rollouts"] = "episodes"
    """What an update waits for: `update_every` episodes, whole episodes worth `update_steps`,
    or `rollout_length` steps of every agent, whose episodes carry on afterwards."""
    act_in: Literal["auto", "graph"] = "auto"
    """With `auto`, the workers run the policy themselves if `collect` is `rollouts` and the network
    is built in. `graph` always uses the in-graph loop."""
    update_every: Annotated[Count, Needs.equal("collect", "episodes")] = 25
    """Episodes per update."""
    surplus_episodes: Annotated[Literal["keep", "drop"], Needs.equal("collect", "episodes")] = (
        "keep"
    )
    """What becomes of episodes that end on the step that fills an update, and find no room in it.
    They wait for the next update or, as in the original, are dropped and counted."""
    update_steps: Annotated[Count, Needs.equal("collect", "steps")] = 4096
    """Least number of steps per update."""
    rollout_length: Annotated[Count, Needs.equal("collect", "rollouts")] = 512
    """Steps per agent and update."""
    normalize_observ: Literal["at_update", "when_acting"] = "at_update"
    """Whether an update normalises observations anew, or sees them as the policy did."""


class ReturnSettings(Section):
    """Rewards and returns"""

    reward_shift: Number = 0.0
    """Added to the rewards that the update sees, to offset a bonus for staying alive, say."""
    fall_cost: NonNegative = 0.0
    """Taken from the reward that the update sees when the task itself ends an episode. It grows
    from zero over the first half of the steps to which it applies."""
    fall_cost_from: Annotated[Number, Field(ge=0, lt=1), Needs.positive("fall_cost")] = 0.0
    """The share of `steps` that pass without that cost. An early one can make a robot timid."""
    normalize_reward: Annotated[Literal["reward", "return", "none"], Structural()] = "reward"
    """Rewards are divided by the deviation of the rewards, of the running return, or by nothing."""
    reward_scale: Positive = 1.0
    """Multiplies the rewards that the update sees. Scores stay as they are."""
    discount: Fraction = 0.985
    """Discount per step."""
    gae_lambda: Annotated[Fraction | None, _DISCOUNTED] = None
    """Lambda of generalised advantage estimation. Without it, advantages are Monte Carlo."""
    value_target: Literal["discounted", "lambda"] = "discounted"
    """The return that the value function learns."""
    time_limit: Annotated[Literal["terminal", "bootstrap"], _DISCOUNTED] = "terminal"
    """Whether an episode that was cut off is worth nothing more, or its last state's value."""


class BatchSettings(Section):
    """Batches"""

    average_over: Literal["max_length", "steps"] = "max_length"
    """Whether means divide by `max_length` per episode, as the original's do, or by real steps."""
    minibatch_size: Count | None = None
    """Steps per gradient step, or all. Recurrent policies take that many in whole sequences."""
    minibatch_order: Annotated[Literal["shuffled", "random"], Needs.positive("minibatch_size")] = (
        "shuffled"
    )
    """Each step once per epoch, or drawn with replacement so that epochs are a repeat count."""
    mirror: bool = False
    """Also trains on the mirror image of every step. The environment must say how it mirrors."""


class PolicyLossSettings(Section):
    """Policy loss"""

    objective: Literal[*OBJECTIVES] = "kl_penalty"  # type: ignore[valid-type]
    """What keeps the new policy near the old: an adaptive KL penalty or a clipped ratio."""
    kl_target: Annotated[Positive, _AIMS_AT_KL] = 0.01
    """The KL divergence per update that the penalty, or the adaptive learning rate, aims at."""
    kl_cutoff_factor: Annotated[Positive, _KL_PENALTY, Needs.positive("kl_cutoff_coef")] = 2.0
    """The quadratic cutoff starts at this multiple of `kl_target`."""
    kl_cutoff_coef: Annotated[NonNegative, _KL_PENALTY] = 1000.0
    """Weight of the cutoff."""
    kl_init_penalty: Annotated[NonNegative, _KL_PENALTY] = 1.0
    """The first weight of the penalty."""
    clip_ratio: Annotated[Positive, Needs.equal("objective", "clipped")] = 0.2
    """How far the probability ratio may leave 1."""
    entropy_coef: NonNegative = 0.0
    """Weight of the entropy bonus."""


class ValueLossSettings(Section):
    """Value loss"""

    value_loss: Annotated[Literal["squared", "huber", "buckets"], Structural()] = "squared"
    """Half the squared error, Huber's loss over the returns' deviation, or cross-entropy."""
    value_buckets: Annotated[Count, Field(ge=2), Structural(), _BUCKETS] = 64
    """Number of buckets, laid out evenly around zero."""
    value_bucket_width: Annotated[Positive, Structural(), _BUCKETS] = 1.0
    """Width of a bucket."""


class OptimizerSettings(Section):
    """Optimizing"""

    policy_optimizer: Optimizer = "AdamOptimizer"
    """A class of `tf.compat.v1.train`, or `SoapOptimizer`, which is Adam along the principal axes
    of each matrix's gradients, and learns in fewer steps. `optimizer` sets this and the next."""
    value_optimizer: Optimizer = "AdamOptimizer"
    """The same for the value function."""
    policy_lr: Positive = 1e-4
    """Learning rate of the policy. `learning_rate` sets this and the next."""
    value_lr: Positive = 3e-4
    """Learning rate of the value function."""
    lr_schedule: Literal["constant", "linear", "cosine", "adaptive"] = "constant"
    """`linear` and `cosine` take the learning rates to zero over `steps`. `adaptive` raises and
    lowers the policy's rate to hold each update's KL divergence near `kl_target`."""
    update_epochs_policy: Count = 50
    """Passes of the policy over the data. `update_epochs` sets this and the next."""
    update_epochs_value: Count = 50
    """Passes of the value function over the data."""
    stop_kl: Positive | None = None
    """Ends the policy's epochs once a minibatch's approximate KL exceeds this."""
    shared_optimizer: Annotated[bool, Structural()] = False
    """One optimizer on the sum of the policy and value losses."""
    value_loss_coef: Annotated[Positive, Needs.equal("shared_optimizer", True)] = 1.0
    """Weight of the value loss in that sum."""
    max_grad_norm: Positive | None = None
    """Scales gradients down to this global norm."""


class SimulatorSettings(Section):
    """Learned simulator"""

    simulator: Annotated[bool, Structural()] = False
    """Fits a model to the real steps after each rollout, and trains the policy in that model."""
    simulator_models: Annotated[Count, Field(le=32), Structural(), _SIMULATOR] = 4
    """Networks in the ensemble."""
    simulator_layers: Annotated[Layers, _SIMULATOR] = (200, 200, 200)
    """Hidden sizes of each."""
    simulator_lr: Annotated[Positive, _SIMULATOR] = 1e-3
    """Their learning rate, which falls to zero in the course of each fit."""
    simulator_fit_steps: Annotated[Count, Field(le=10_000), _SIMULATOR] = 300
    """Gradient steps of each network after a real rollout, on minibatches of 256 steps."""
    simulator_noise: Annotated[NonNegative, _SIMULATOR] = 0.0
    """Multiplies the noise that the networks predict. 1 suits a task that is truly random. In
    others, that noise is only the networks' error, and makes the policy timid."""
    simulator_memory: Annotated[Count, Field(ge=1000), _SIMULATOR] = 200_000
    """How many of the latest real steps are kept, learned from and saved in each checkpoint."""
    simulator_agents: Annotated[Count, Field(le=100_000), _SIMULATOR] = 256
    """Simulated environments side by side."""
    simulator_horizon: Annotated[Count, _SIMULATOR] = 16
    """Simulated steps from a real state, and per agent and update."""
    simulator_updates: Annotated[Count, _SIMULATOR] = 20
    """Updates in the simulator after each real rollout."""


class EvaluationSettings(Section):
    """Evaluating"""

    eval_episodes: Annotated[Integer, Field(ge=0, le=100_000)] = 25
    """Whole episodes per evaluation. 0 turns evaluation off."""
    eval_temperature: NonNegative = 0.0
    """The `temperature` in evaluation and playback. 0 takes the most likely action."""
    eval_share: Annotated[
        Number, Field(gt=0, lt=1), _EVALUATED, Needs.equal("eval_every", None)
    ] = 0.05
    """Share of the time that evaluations may take, the first and the last aside."""
    eval_every: Annotated[Steps | None, _EVALUATED] = None
    """Evaluates every so many training steps instead, however long that takes."""
    eval_video: Annotated[bool, _EVALUATED] = False
    """Shows the start of an episode in TensorBoard at each evaluation."""
