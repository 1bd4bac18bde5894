# Unitree's A1 bows, as its keyframes say
base: a1_walk
skill: clip
env_args:
  physics: mujoco
  clip:  # A leg's angles are those of its hip, its thigh and its knee.
    - {time: 1, front_left: [0.12, 1.1, -2.4], front_right: [-0.12, 1.1, -2.4],
       hind_left: [0.12, 0.95, -1.15], hind_right: [-0.12, 0.95, -1.15]}
    - {time: 2}
    - {time: 2.8, stand: true}
