# The usual clipped PPO, as a base for a task of your own. Hopper learns only to stand with it
base: _clipped
env: HopperBulletEnv-v0
steps: 1e6
num_agents: 16
rollout_length: 512
minibatch_size: 512
policy_layers: [64, 64]
value_layers: [64, 64]
activation: tanh
init_logstd: -0.5
stop_kl: 0.03
