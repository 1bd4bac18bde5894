# CartPole with Tensor2Tensor's PPO: discrete actions, one optimizer, an entropy bonus
base: _clipped
env: CartPole-v1
max_length: 500
steps: 1e5
num_agents: 16
rollout_length: 64
minibatch_size: 256
policy_layers: [64, 64]
value_layers: [64, 64]
frame_stack: 2
shared_optimizer: true
value_loss_coef: 0.5
entropy_coef: 0.01
learning_rate: 1e-3
lr_schedule: linear
