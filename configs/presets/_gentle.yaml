# Laid over a legged config, it trains without hard pushes or faulty sensors, in far fewer steps.
frame_stack: 1
value_frames: null
estimate: null
fall_cost: 0
discount: 0.97
update_epochs: 4
env_args:
  catch_rate: 0
  corner_practice: 0
  push_practice: 1
  push_growth: 1
  gyro_bias: 0
  imu_tilt: 0
  backlash: 0
  extra_friction: 0
  reward_weights: {shortfall: 0, turn_shortfall: 0, overspeed: 0}
