# The Laikago walks as in the clip of PyBullet's DeepMimic
base: _laikago
skill: clip
env_args:
  clip: pybullet_data/data/motions/laikago_walk.txt
  clip_part: [0, 6.5]  # Five rounds.
  # The clip has the real robot's angles, which PyBullet's file counts otherwise.
  clip_signs: [-1, 1, 1, 1, 1, 1]
  clip_offsets: [0, -0.7, 0.7]
