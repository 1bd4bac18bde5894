"""Using a trained policy: acting, scoring, filming and exporting."""
