format_version: 1
env: MinitaurBulletEnv-v0
env_args:
  top_paid_speed: 1.5
  drift_weight: 1.5
  randomize:
    base_mass:
    - 0.8
    - 1.2
    leg_mass:
    - 0.8
    - 1.2
    motor_mass:
    - 0.8
    - 1.2
    foot_friction:
    - 0.8
    - 1.5
    battery_voltage:
    - 14.8
    - 16.8
    motor_damping:
    - 0
    - 0.01
    control_latency:
    - 0
    - 0.028
max_length: 1000
train_length: null
steps: 600000
num_agents: 8
seed: 103
use_gpu: false
checkpoint_seconds: 60.0
keep_checkpoints: 5
worker_timeout: 60.0
weight_summaries:
  all: .*
  policy: .*/policy/.*
  value: .*/value/.*
network: forward
network_args: {}
policy_layers:
- 128
- 128
value_layers:
- 128
- 128
gru_units: null
activation: relu
frame_stack: 1
policy_inputs: null
scale_observ: statistics
conv_filters:
- 16
- 32
- 32
conv_kernels:
- 4
- 3
- 3
conv_strides:
- 2
- 2
- 2
image_features: 128
init_mean_factor: 0.01
init_logstd: -0.7
action_squash: mean
temperature: 1.0
noise_correlation: 0.0
sde_every: null
collect: rollouts
act_in: auto
update_every: 25
surplus_episodes: keep
update_steps: 4096
rollout_length: 256
normalize_observ: when_acting
reward_shift: 0.03
normalize_reward: return
reward_scale: 1.0
discount: 0.985
gae_lambda: 0.92
value_target: lambda
time_limit: bootstrap
average_over: steps
minibatch_size: 512
minibatch_order: shuffled
mirror: true
objective: clipped
kl_target: 0.01
kl_cutoff_factor: 2.0
kl_cutoff_coef: 1000.0
kl_init_penalty: 1.0
clip_ratio: 0.2
entropy_coef: 0.0
value_loss: squared
value_buckets: 64
value_bucket_width: 1.0
policy_optimizer: AdamOptimizer
value_optimizer: AdamOptimizer
policy_lr: 0.0004
value_lr: 0.0004
lr_schedule: linear
update_epochs_policy: 10
update_epochs_value: 10
stop_kl: null
shared_optimizer: false
value_loss_coef: 1.0
max_grad_norm: 0.5
simulator: false
simulator_models: 4
simulator_layers:
- 200
- 200
- 200
simulator_lr: 0.001
simulator_fit_steps: 300
simulator_noise: 0.0
simulator_memory: 200000
simulator_agents: 256
simulator_horizon: 16
simulator_updates: 20
eval_episodes: 4
eval_temperature: 0.0
eval_share: 0.02
eval_every: null
eval_video: false
