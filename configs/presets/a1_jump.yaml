# Unitree's A1 jumps with all four feet, as its keyframes say
base: a1_walk
skill: clip
env_args:
  physics: mujoco
  action_scale: 0.8  # Soft motors push hard only if their targets lead by much.
  clip:  # It crouches, stretches, tucks its legs in the air, and lands softly.
    - {time: 0.5, front_left: [0.12, 1.05, -2.25], front_right: [-0.12, 1.05, -2.25],
       hind_left: [0.12, 1.3, -2.25], hind_right: [-0.12, 1.3, -2.25]}
    - {time: 0.6}
    - {time: 0.75, front_left: [0.12, 0.42, -1.05], front_right: [-0.12, 0.42, -1.05],
       hind_left: [0.12, 0.66, -1.05], hind_right: [-0.12, 0.66, -1.05]}
    - {time: 0.88, front_left: [0.12, 0.75, -1.7], front_right: [-0.12, 0.75, -1.7],
       hind_left: [0.12, 1.0, -1.7], hind_right: [-0.12, 1.0, -1.7]}
    - {time: 1.0, stand: true}
    - {time: 1.2, front_left: [0.12, 0.85, -1.9], front_right: [-0.12, 0.85, -1.9],
       hind_left: [0.12, 1.1, -1.9], hind_right: [-0.12, 1.1, -1.9]}
    - {time: 1.7, stand: true}
