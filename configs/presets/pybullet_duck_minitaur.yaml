# Minitaur walks with a duck on its back
base: _pybullet
env: MinitaurBulletDuckEnv-v0
env_args:
  accurate_motor_model_enabled: true
  motor_overheat_protection: true
  pd_control_enabled: true
max_length: 1000
steps: 3e7
