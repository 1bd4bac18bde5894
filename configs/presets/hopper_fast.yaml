# Hopper, tuned for speed
base: _fast
env: HopperBulletEnv-v0
steps: 2e6
train_length: 500
# The task pays 1 for each step upright. With all of that bonus, it can settle for standing still.
reward_shift: -0.85
# With less noise or a shorter horizon, it settles for a slower gait that falls now and then.
entropy_coef: 0.02
discount: 0.993
init_logstd: -0.7
num_agents: 64
minibatch_size: 512
gae_lambda: 0.92
clip_ratio: 0.25
update_epochs: 6
policy_lr: 7e-4
value_lr: 1e-3
