"""What each query means: conditionals, moments, estimates, independence and decisions."""
