# Hopper with the usual clipped PPO: rollouts, GAE, minibatches, early stopping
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
