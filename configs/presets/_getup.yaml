# The skill `getup`.
env: GettingUpEnv-v0
steps: 1e6
init_logstd: -0.7
noise_correlation: 0.7
discount: 0.98
env_args:
  self_collision: true
  start_roll: [-180, 180]
  push_speed: 0
  action_scale: 0.5
  reward_weights:
    alive: 0.4  # A reward is never below zero, and the costs must count on the back too.
    upright: 1
    risen: 1
    posed: 1
    planted: 0.5
    thrash: -0.0005
    wobble: -0.01
    action_size: -0.03
    action_change: -0.03
    # These are for walking.
    velocity: 0
    turning: 0
    footfall: 0
    clearance: 0
    slip: 0
    bounce: 0
    tilt: 0
    height: 0
    fidget: 0
    collision: 0
