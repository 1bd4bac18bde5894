# Unitree's A1 follows a joystick over rough ground, slopes and stairs, without seeing them
base: a1_walk
steps: 3e6
env_args:
  physics: mujoco
  push_growth: 2
  terrains: [flat, rough, rough, slopes, slopes, stairs, stairs, stairs]
  bump_height: 0.125  # In leg lengths, so 5 cm.
  stair_height: 0.15  # 6 cm.
  stair_depth: 0.75  # 30 cm.
  slope: 15  # Degrees.
  # High steps on uneven ground need firmer legs, a slower stride and a lighter load.
  step_height: 0.1
  step_frequency: 2.8
  load_shift: 1.6
  stiffness: [29, 29, 29]
  damping: [0.73, 0.73, 0.73]
  substeps: 3
  payload: [0, 1.5]
  reward_weights:
    tilt: -1.5  # On a slope the trunk must lean.
    bounce: -0.5
    alive: 0.5
