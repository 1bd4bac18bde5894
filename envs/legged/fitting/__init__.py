"""Works out the task's arguments for a robot. The task itself relies on none of these guesses."""
