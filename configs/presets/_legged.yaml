# How a quadruped learns to follow a joystick. minitaur-robot writes configs with this base.
base: _clipped
env: QuadrupedEnv-v0
policy_inputs: [sensors]
frame_stack: 2
value_frames: 1
estimate: [velocity_x, velocity_y, velocity_z]
mirror: true
steps: 2.5e6
num_agents: 16  # For PyBullet. See _mujoco.yaml.
rollout_length: 256
policy_layers: [128, 128]
value_layers: [128, 128]
activation: elu
init_logstd: -1.6
discount: 0.985
gae_lambda: 0.92
fall_cost: 40  # A step earns about 2.
minibatch_size: 1024
optimizer: SoapOptimizer
update_epochs: 2
lr_schedule: linear
learning_rate: 8e-4
eval_episodes: 8
eval_share: 0.03
env_args:
  odometry: true
  rotors_on_links: 0.5
  catch_rate: 0.6
  start_seconds: 0.08  # A pushed robot must not wait for its legs.
  corner_practice: 0.2
  push_practice: 3
  push_growth: 3
  gyro_bias: 0.03
  imu_tilt: 2
  backlash: 0.01
  extra_friction: 0.016
  reward_weights: {shortfall: -1, turn_shortfall: -1, overspeed: -1.5}
