"""The built-in networks and objectives, by the names that configs give them.

They are text, so that a misspelt name is refused without loading TensorFlow.
"""

NETWORKS = {
    "linear": "agents.parts.networks:LinearNetwork",
    "forward": "agents.parts.networks:Network",
    "recurrent": "agents.parts.networks:RecurrentNetwork",
}
OBJECTIVES = {
    "kl_penalty": "agents.ppo.objectives:KLPenalty",
    "clipped": "agents.ppo.objectives:ClippedRatio",
}
