"""The public classes: thin, and the only place that joins the rest."""
