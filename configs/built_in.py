"""The built-in networks and objectives, by the names that configs give them.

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
