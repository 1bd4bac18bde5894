"""The built-in networks, objectives and stock tasks, by the names that configs give them.

They are text, so that a misspelt name is refused without loading TensorFlow.
"""

NETWORKS = {
    "linear": "agents.model.networks:LinearNetwork",
    "forward": "agents.model.networks:Network",
    "recurrent": "agents.model.networks:RecurrentNetwork",
    "cnn": "agents.model.networks:Network",  # Behind the encoders of `agents.model.vision`.
}
OBJECTIVES = {
    "kl_penalty": "agents.ppo.objectives:KLPenalty",
    "clipped": "agents.ppo.objectives:ClippedRatio",
}
STOCK_PREFIX = "stock/"  # Before the id of PyBullet's own version of one of our tasks.
# Every legged task requires these. A user's class cannot be asked whether it is one: a run is
# opened and exported without importing its code, which may be untrusted or gone.
LEGGED_ARGUMENTS = {"joints", "pose", "leg_length"}
CLIP_STEPS = 10_000  # An episode ends with its clip, and no clip is as long as this.
ONLY_OUR_ARGUMENTS = ("randomize", "vary_start", "top_paid_speed")
