# Pendulum with ElegantRL's PPO: squashed actions, Huber value loss, random minibatches
base: _clipped
env: Pendulum-v1
max_length: 200
steps: 2e5
num_agents: 10
collect: steps
update_steps: 2000
policy_layers: [64, 64]
value_layers: [64, 64]
action_squash: sample
init_logstd: -0.5
value_loss: huber
normalize_reward: none
reward_scale: 0.125
discount: 0.95
minibatch_size: 256
minibatch_order: random
update_epochs: 16
clip_ratio: 0.25
entropy_coef: 0.01
learning_rate: 1e-3
