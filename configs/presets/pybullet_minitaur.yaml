# Minitaur walks, with randomized masses, friction and battery
base: _pybullet
env: MinitaurBulletEnv-v0
env_args:
  accurate_motor_model_enabled: true
  motor_overheat_protection: true
  pd_control_enabled: true
max_length: 1000
steps: 3e7
eval_share: 0.02  # Its run is long enough for twenty evaluations even so.
