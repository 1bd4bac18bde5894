format_version: 3
env: MimicEnv-v0
env_args:
  odometry: true
  rotors_on_links: 0.5
  catch_rate: 0.6
  start_seconds: 0.08
  corner_practice: 0.2
  push_practice: 3
  push_growth: 1.5
  gyro_bias: 0.03
  imu_tilt: 2
  backlash: 0.01
  extra_friction: 0.016
  reward_weights:
    slip: -0.05
    action_change: -0.02
    alive: 0.5
    clip_joints: 1.0
    clip_feet: 0.7
    clip_lift: 0.5
    clip_height: 0.3
    clip_tilt: 0.5
    clip_heading: 0.3
    clip_velocity: 0.7
    clip_spin: 0.2
    clip_contacts: 0.2
  physics: mujoco
  urdf: pybullet_data/laikago/laikago_toes_limits.urdf
  forward:
  - 0
  - 0
  - 1
  up:
  - 0
  - 1
  - 0
  joints:
    front_left:
    - FL_hip_motor_2_chassis_joint
    - FL_upper_leg_2_hip_motor_joint
    - FL_lower_leg_2_upper_leg_joint
    front_right:
    - FR_hip_motor_2_chassis_joint
    - FR_upper_leg_2_hip_motor_joint
    - FR_lower_leg_2_upper_leg_joint
    hind_left:
    - RL_hip_motor_2_chassis_joint
    - RL_upper_leg_2_hip_motor_joint
    - RL_lower_leg_2_upper_leg_joint
    hind_right:
    - RR_hip_motor_2_chassis_joint
    - RR_upper_leg_2_hip_motor_joint
    - RR_lower_leg_2_upper_leg_joint
  pose:
    front_left:
    - 0.119
    - 0.009
    - -0.965
    front_right:
    - 0.119
    - 0.01
    - -0.967
    hind_left:
    - 0.119
    - 0.278
    - -0.961
    hind_right:
    - 0.119
    - 0.279
    - -0.962
  stiffness:
  - 63
  - 63
  - 63
  damping:
  - 1.5
  - 1.5
  - 1.5
  torque_limit:
  - 100
  - 100
  - 100
  speed_limit:
  - 19
  - 19
  - 19
  rotor_inertia:
  - 0.024
  - 0.024
  - 0.024
  joint_friction:
  - 0.38
  - 0.38
  - 0.38
  joint_damping:
  - 0.23
  - 0.23
  - 0.23
  substeps: 2
  leg_length: 0.503
  step_height: 0.0855
  step_frequency: 2.76
  load_shift: 1.1
  max_command:
  - 1.1
  - 0.56
  - 0.89
  push_speed: 0.2805
  payload:
  - 0
  - 6.4
  terrains:
  - flat
  clip: pybullet_data/data/motions/laikago_walk.txt
  clip_part:
  - 0
  - 6.5
  clip_signs:
  - -1
  - 1
  - 1
  - 1
  - 1
  - 1
  clip_offsets:
  - 0
  - -0.7
  - 0.7
  held: {}
  extra_joints: {}
  loops: {}
  passive: {}
  scale: 1.0
  mass: null
  torque_fade: 0.55
  servos: false
  control_period: 0.02
  clip_rate: null
  bump_height: 0.125
  stair_height: 0.15
  stair_depth: 0.75
  slope: 15.0
  friction:
  - 0.5
  - 1.25
  twist_friction:
  - 0.0
  - 0.06
  trunk_mass:
  - 0.85
  - 1.25
  motor_strength:
  - 0.85
  - 1.15
  motor_variation:
  - 0.6
  - 1.4
  centre_shift: 0.06
  zero_error: 0.02
  latency:
  - 0.0
  - 0.04
  sensor_noise: 1.0
  push_interval:
  - 4.0
  - 9.0
  mjcf: null
  mujoco_substeps: null
  self_collision: false
  gait: null
  turn_stride: 1.0
  sweep_lead: 0.125
  lead_seconds: 0.0
  quickening: 0.0
  gaits: []
  frequency_range:
  - 0.75
  - 1.15
  height_range:
  - -0.15
  - 0.05
  controller: robot/controller-024e3c4ffbf7fe5e.json
  action_scale: 0.5
  limit_targets: true
  ramp_seconds: 0.3
  dead_zone: 0.05
  settle_seconds: 0.5
  hold_heading: true
  sees_ground: false
  commands: random
  full_stick: 0.15
  styles: random
  steered: 0.0
  dropout: 0.05
  growth: 0.0
  first_speed: 1.0
  reward_file: null
applied_skill: clip
max_length: 10000
train_length: 300
steps: 1500000
num_agents: 128
seed: 204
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
activation: elu
frame_stack: 1
value_frames: 1
policy_inputs:
- sensors
estimate:
- velocity_x
- velocity_y
- velocity_z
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
init_logstd: -1.4
action_squash: none
temperature: 1.0
noise_correlation: 0.0
sde_every: null
collect: rollouts
act_in: auto
update_every: 25
surplus_episodes: keep
update_steps: 4096
rollout_length: 32
normalize_observ: when_acting
reward_shift: 0.0
fall_cost: 0.0
fall_cost_from: 0.0
normalize_reward: return
reward_scale: 1.0
discount: 0.98
gae_lambda: 0.92
value_target: lambda
time_limit: bootstrap
average_over: steps
minibatch_size: 1024
minibatch_order: shuffled
mirror: false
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
policy_optimizer: SoapOptimizer
value_optimizer: SoapOptimizer
policy_lr: 0.0007
value_lr: 0.0007
lr_schedule: linear
update_epochs_policy: 3
update_epochs_value: 3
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
eval_episodes: 8
eval_temperature: 0.0
eval_share: 0.03
eval_every: null
eval_video: false
