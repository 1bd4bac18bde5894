# Minitaur walks straight, also when its sensors are up to 20 ms late
base: _minitaur_fast
env: MinitaurBulletEnv-v0
env_args:
  top_paid_speed: 1.5
  drift_weight: 1.5
  randomize:
    base_mass: [0.8, 1.2]
    leg_mass: [0.8, 1.2]
    motor_mass: [0.8, 1.2]
    foot_friction: [0.8, 1.5]
    battery_voltage: [14.8, 16.8]
    motor_damping: [0, 0.01]
    control_latency: [0, 0.028]  # So that 20 ms is not the hardest that it has met.
steps: 6e5
mirror: true
# Each step upright earns this too. With less it risks falls, and with much more it learns slowly.
reward_shift: 0.03
discount: 0.985
gae_lambda: 0.92
minibatch_size: 512
