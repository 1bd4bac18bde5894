# The original's ways, where the defaults have left them.
scale_observ: box
surplus_episodes: drop
