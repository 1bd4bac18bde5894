"""The commands. Each imports TensorFlow only once its input has been checked."""
