# HalfCheetah from 100,000 real steps, by training in a learned simulator
base: _simulated
env: HalfCheetahBulletEnv-v0
steps: 1e5
train_length: 250
num_agents: 8
rollout_length: 250
policy_layers: [128, 128]
value_layers: [128, 128]
# With much less it settles for standing still, and with 0.035 its noise never shrinks.
entropy_coef: 0.02
discount: 0.98
lr_schedule: linear
simulator_fit_steps: 400
simulator_agents: 128
simulator_horizon: 32
simulator_updates: 15
