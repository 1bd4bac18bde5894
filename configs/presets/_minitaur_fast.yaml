# What the tuned Minitaur configs share. Their physics is slow, so they need fewer robots.
base: _fast
num_agents: 8
rollout_length: 256
init_logstd: -0.7
update_epochs: 10
learning_rate: 4e-4
eval_episodes: 4
eval_share: 0.02
