# What the tuned Minitaur configs share. Physics is most of their time, so they update often.
base: _clipped
num_agents: 8
rollout_length: 256
policy_layers: [128, 128]
value_layers: [128, 128]
action_squash: mean
discount: 0.985
gae_lambda: 0.92
minibatch_size: 256
lr_schedule: linear
learning_rate: 4e-4
eval_episodes: 4
eval_share: 0.02
